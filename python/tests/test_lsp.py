"""The language server, through a client that holds it to the protocol."""

import pathlib

import pytest
import pytest_lsp
from lsprotocol import types as lsp

pytestmark = pytest.mark.asyncio

ITIR = pathlib.Path(__file__).parents[2] / "target" / "debug" / "itir"
# The character in the quoted name takes four bytes, and two units of UTF-16.
TEXT = """\
connectivity E2V: Edge -> Vertex [2];
`🌍` = λ(x) → ·⟪E2Vₒ, 0ₒ⟫(x); twice = λ(y) → y × 2.0;
p(a: Field[[Vertex], float32], out: Field[[Edge], float32]) {
  out @ u⟨ Edgeₕ: [0, 4[ ⟩ ← (⇑(λ(it) → twice(`🌍`(it))))(a);
}
"""
STENCIL = """\
def doubled(x):
    return 2 * x

@stencil
def model(größe: Field[float32]):
    rise = größe[I + 1] - größe  # 🌍
    return doubled(rise)
"""


@pytest_lsp.fixture(config=pytest_lsp.ClientServerConfig(server_command=[str(ITIR), "lsp"]))
async def client(lsp_client: pytest_lsp.LanguageClient):
    capabilities = pytest_lsp.client_capabilities("neovim")
    await lsp_client.initialize_session(lsp.InitializeParams(capabilities=capabilities))
    yield
    await lsp_client.shutdown_session()


class File:
    def __init__(self, client, name):
        self.client, self.version = client, 0
        self.id = lsp.TextDocumentIdentifier(f"file:///model/{name}")

    async def open(self, text):
        self.text = text
        item = lsp.TextDocumentItem(self.id.uri, "", self.version, text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        return await self.diagnostics()

    async def replace(self, old, new):
        self.version += 1
        change = lsp.TextDocumentContentChangePartial(self.range(old), new)
        self.text = self.text.replace(old, new, 1)
        versioned = lsp.VersionedTextDocumentIdentifier(self.version, self.id.uri)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(versioned, [change]))
        return await self.diagnostics()

    async def diagnostics(self):
        await self.client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        return list(self.client.diagnostics[self.id.uri])

    def range(self, piece):
        def position(offset):
            *lines, last = self.text[:offset].split("\n")
            return lsp.Position(len(lines), len(last.encode("utf-16-le")) // 2)

        start = self.text.index(piece)
        return lsp.Range(position(start), position(start + len(piece)))

    async def hover(self, piece):
        asked = lsp.HoverParams(self.id, self.range(piece).start)
        found = await self.client.text_document_hover_async(asked)
        return found and found.contents.value.strip()

    async def definition(self, piece):
        asked = lsp.DefinitionParams(self.id, self.range(piece).start)
        return (await self.client.text_document_definition_async(asked)).range.start

    async def hints(self):
        asked = lsp.InlayHintParams(self.id, self.range(self.text))
        return await self.client.text_document_inlay_hint_async(asked)

    async def format(self):
        asked = lsp.DocumentFormattingParams(self.id, lsp.FormattingOptions(4, True))
        return await self.client.text_document_formatting_async(asked)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_diagnostics_follow_edits_behind_wide_characters(client, newline):
    file = File(client, "a.itir")
    assert await file.open(TEXT.replace("\n", newline)) == []
    (error,) = await file.replace("y × 2.0", "yy × 2.0")
    assert (error.code, error.range) == ("E0202", file.range("yy"))
    (error,) = await file.replace("yy × 2.0", "y × float64(2)")
    places = [error.range, *(other.location.range for other in error.related_information)]
    assert {1, 3} <= {place.start.line for place in places}
    assert await file.replace("float64(2)", "2.0") == []
    (warning,) = await file.replace("0ₒ", "2ₒ")
    assert (warning.severity, warning.range) == (lsp.DiagnosticSeverity.Warning, file.range("2ₒ"))


async def test_types_and_definitions(client):
    file = File(client, "a.itir")
    await file.open(TEXT)
    assert await file.hover("twice(") == "twice :: float32 → float32"
    assert await file.definition("twice(") == file.range("twice =").start
    assert await file.definition("E2Vₒ") == file.range("E2V:").start
    (hint,) = (it for it in await file.hints() if it.position == file.range("λ(it").end)
    assert hint.label.startswith(": It[Edge, Vertex, float32")


async def test_half_typed_text_keeps_the_answers_for_the_rest(client):
    file = File(client, "a.itir")
    await file.open(TEXT)
    before = await file.hover("twice(")
    for typed in ["h", "ha", "half = ", "half = λ(", "half = λ(z) →\n"]:
        assert await file.replace(file.text.partition("p(a")[0], TEXT.split("p(a")[0] + typed + " ")
        assert await file.hover("twice(") == before
    assert await file.format() is None
    assert await file.replace("→\n", "→ z / 2;\n") == []


async def test_text_between_two_half_typed_edits_keeps_its_answers(client):
    file = File(client, "a.itir")
    await file.open(TEXT)
    before = await file.hover("twice =")
    assert await file.replace("[2];", "[2]; half = (")
    assert await file.replace("(a);", "(a, ;")
    assert before and await file.hover("twice =") == before
    assert file.range("λ(y").end in [hint.position for hint in await file.hints()]


@pytest.mark.parametrize("fault", ["return missing", "for i in a: pass"])
async def test_an_error_in_one_routine_leaves_the_others_their_types(client, fault):
    file = File(client, "model.py")
    assert len(await file.open(f"{STENCIL}\n@stencil\ndef bad(a):\n    {fault}\n")) == 1
    assert await file.hover("rise)") == "Field[IJK, float32]"
    assert await file.definition("doubled(rise") == file.range("doubled").start


async def test_formatting(client):
    file = File(client, "a.itir")
    await file.open("f=\\(x)->*x+1;  # 🌍\n")
    (edit,) = await file.format()
    assert (edit.range, edit.new_text) == (file.range(file.text), "f = λ(x) → ·x + 1; # 🌍\n")


async def test_the_stencil_language(client):
    file = File(client, "model.py")
    assert await file.open(STENCIL) == []
    assert await file.hover("rise)") == "Field[IJK, float32]"
    assert await file.definition("doubled(rise") == file.range("doubled").start
    assert await file.definition("größe  #") == file.range("größe").start
    hints = [(hint.position, hint.label) for hint in await file.hints()]
    assert (file.range("rise").end, ": Field[IJK, float32]") in hints
    (error,) = await file.replace("- größe", "- grösse")
    assert (error.code, error.range) == ("E0602", file.range("grösse"))
    (error,) = await file.replace("- grösse", "- (")
    assert error.code == "E0600"


async def test_other_python_is_left_alone(client):
    assert await File(client, "script.py").open("import sys\nfor a in sys.argv: print(a)\n") == []
