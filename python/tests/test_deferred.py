"""Calls inside `itir.deferred()`."""

import asyncio
import collections
import gc
import multiprocessing
import os
import threading

import gt4py.next as gtx
import numpy as np
import pytest
from gt4py.cartesian import config, gtscript
from gt4py.cartesian.gtscript import PARALLEL, computation, interval

import generated_chains
import itir
import itir.gt4py
import itir.gt4py.cartesian

PROGRAMS = """
connectivity Next: Site -> Site [1];
scale(a: Field[[Site], float64], by: float64, out: Field[[Site], float64]) {
  out @ u⟨ Siteₕ: [0, 4[ ⟩ ← (⇑(λ(a) → by × ·a))(a);
}
count(a: Field[[Site], float64]) {
  a @ u⟨ Siteₕ: [0, 4[ ⟩ ← (⇑(λ(a) → while_(9, λ(x) → x < 5.0, λ(x) → x + 1.0, ·a)))(a);
}
point(to: int32, out: Field[[Site], int32]) { out @ u⟨ Siteₕ: [0, 4[ ⟩ ← broadcast(to, {Siteₕ}); }
follow(a: Field[[Site], float64], out: Field[[Site], float64]) {
  out @ u⟨ Siteₕ: [0, 4[ ⟩ ← (⇑(λ(a) → ·⟪Nextₒ, 0ₒ⟫(a)))(a);
}
peek(a: Field[[Site], float64], out: Field[[Site], float64]) {
  out @ u⟨ Siteₕ: [0, 4[ ⟩ ← (⇑(λ(a) → if ·a > 0.0 then ·a else ·⟪Siteₕ→Siteₕ, 1ₒ⟫(a)))(a);
}
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "p.itir").write_text(PROGRAMS, encoding="utf-8")
    return lambda **options: itir.load(tmp_path / "p.itir", **options)


@pytest.fixture
def threads():
    yield itir.set_threads
    itir.set_threads(os.cpu_count())


def test_generated_chains_keep_their_bits(threads):
    tiled = collections.Counter()
    for seed in range(24):
        agrees, groups = generated_chains.run(seed)
        assert agrees, seed
        tiled += groups
    assert min(tiled["levels"], tiled["rows"], tiled[None]) > 10


def test_calls_wait_for_a_flush(load, each_tier):
    scale, a, b = load().scale, np.ones(4), np.zeros(4)
    with itir.deferred():
        scale(np.full(4, 2.0), 3.0, a)
        gc.collect()
        litter = np.full(4, -1.0)
        scale(a, 5.0, b)
        assert (a[0], b[0]) == (1, 0)
        itir.flush()
        assert (a[0], b[0], litter[0]) == (6, 30, -1)
        scale(b, 2.0, b)
    assert b[0] == 60


def test_a_bad_call_raises_at_once_and_the_queue_still_runs(load):
    scale, a = load().scale, np.ones(4)
    with pytest.raises(itir.Error, match=r"`a` holds Site \[0, 3\)"), itir.deferred():
        scale(a, 2.0, a)
        scale(np.ones(3), 7.0, a)
    assert a[0] == 2


def test_what_cannot_wait_flushes_first(load, tmp_path):
    (tmp_path / "s.py").write_text("@stencil\ndef twice(a: Field[float64]):\n    return a + a\n")
    programs, twice, a = load(), itir.load(tmp_path / "s.py").twice, np.ones(4)
    with itir.profile() as profile, itir.deferred():
        programs.scale(a, 0.5, a)
        programs.count(a)
        assert a[0] == 5.5
        programs.scale(a, 2.0, a)
        load(backend="interpreter").scale(a, 2.0, a)
        assert a[0] == 22
        programs.scale(a, 2.0, a)
        assert twice(a.reshape(1, 1, 4))[0, 0, 0] == 88
    assert [(group.calls, group.ending) for group in profile.groups] == [
        (["scale"], "`count` can fail while it runs"),
        (["scale"], "`scale` has another backend"),
        (["scale", "twice"], "`twice` returns arrays"),
    ]
    assert "scale, twice; `twice` returns arrays" in str(profile)


def test_a_table_is_checked_after_the_calls_that_write_it(load):
    programs, table, out = load(), np.full((4, 1), 99, np.int32), np.zeros(4)
    with itir.deferred():
        programs.point(2, table[:, 0])
        programs.follow(np.arange(4.0), out, Next=table)
    assert out.tolist() == [2] * 4


def test_a_queue_is_bounded_and_belongs_to_its_thread(load):
    scale, a, b = load().scale, np.ones(4), np.ones(4)
    with itir.deferred():
        scale(a, 2.0, a)
        other = threading.Thread(target=lambda: (scale(b, 3.0, b), itir.flush()))
        other.start()
        other.join()
        assert (a[0], b[0]) == (1, 3)
        for _ in range(255):
            scale(b, 1.0, b)
        assert a[0] == 2


def test_another_task_is_not_deferred(load):
    scale, a = load().scale, np.ones(4)

    async def call():
        scale(a, 2.0, a)
        return a[0]

    async def main():
        outside = asyncio.create_task(call())
        with itir.deferred():
            assert await outside == 2
            later = asyncio.create_task(call())
        assert await later == 4

    asyncio.run(main())


def test_a_block_may_end_on_another_thread(load):
    scale, a = load().scale, np.ones(4)

    def steps():
        with itir.deferred():
            yield scale(a, 2.0, a)

    other = threading.Thread(target=next, args=[started := steps()])
    other.start()
    other.join()
    list(started)
    assert a[0] == 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_flushes_and_its_child_is_not_deferred(load):
    scale, a = load().scale, np.ones(4)

    def work():
        scale(a, 3.0, a)
        os._exit(int(a[0]))

    with itir.deferred():
        scale(a, 2.0, a)
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
    child.join()
    assert (a[0], child.exitcode) == (2, 6)


def test_checked_mode_finds_a_missing_flush(load):
    programs, memory = load(checked=True), np.ones(16)
    a, b, between = memory[:8:2], memory[8:12], memory[1:8:2]
    with itir.deferred():
        programs.peek(a, b)
        programs.scale(b, 2.0, memory[:4])
        itir.flush()
        programs.scale(a, 2.0, b)
        between[0] = 7
    with pytest.raises(itir.Error, match=r"E0414.* `a` .* `scale`"), itir.deferred():
        programs.scale(a, 2.0, b)
        a[3] = 7
        with pytest.raises(itir.Error, match="E0403"):
            programs.scale(np.ones(3), 2.0, np.ones(4))


def test_a_changed_table_gets_another_plan(threads):
    threads(2)
    programs, cells = generated_chains.programs(), 8000
    near = np.arange(cells, dtype=np.int32)[:, None]
    tables = {"C2E": near.repeat(3, 1), "E2C": near.repeat(2, 1)}
    start = np.random.default_rng(0).random((2, cells, 40))

    def chain(a, b):
        for source, target in [(a, b), (b, a)] * 2:
            programs.across(source, target, cells, 40, **tables)

    for wanted in ("rows", None):
        plain, queued = start.copy(), start.copy()
        chain(*plain)
        with itir.profile() as profile, itir.deferred():
            chain(*queued)
        assert (plain == queued).all()
        assert [group.tiles for group in profile.groups] == [wanted]
        tables["E2C"][...] = tables["E2C"][::-1]


def spread(a: gtscript.Field[np.float64], out: gtscript.Field[np.float64]):
    with computation(PARALLEL), interval(...):
        out = a[1, 0, 0] - 0.5 * a[0, -1, 0]  # noqa: F841


I, J = gtx.Dimension("I"), gtx.Dimension("J")  # noqa: E741
K = gtx.Dimension("K", gtx.DimensionKind.VERTICAL)


@gtx.field_operator(backend=itir.gt4py.cpu)
def halve(a: gtx.Field[gtx.Dims[I, J, K], float]) -> gtx.Field[gtx.Dims[I, J, K], float]:
    return 0.5 * a


def test_both_frontends_share_tiles(threads, each_tier, tmp_path, monkeypatch):
    monkeypatch.setitem(config.cache_settings, "root_path", str(tmp_path))
    threads(2)
    stencil = gtscript.stencil("itir", spread, rebuild=True)
    start = np.asfortranarray(np.random.default_rng(0).random((100, 100, 32, 2)))

    def chain(memory):
        a, b = memory[..., 0], memory[..., 1]
        domain = gtx.domain({I: 100, J: 100, K: 32})
        fields = [gtx.common._field(array, domain=domain) for array in (b, a)]
        for _ in range(3):
            stencil(a, b, origin=(1, 1, 0), domain=(98, 98, 32))
            halve(fields[0], out=fields[1], offset_provider={})

    plain, queued = start.copy("F"), start.copy("F")
    chain(plain)
    with itir.profile() as profile, itir.deferred():
        chain(queued)
    assert (plain == queued).all()
    assert [(len(group.calls), group.tiles) for group in profile.groups] == [(6, "levels")]
    assert [row.calls for row in profile.programs] == [3, 3]
