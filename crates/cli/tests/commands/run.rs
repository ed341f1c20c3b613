use npyz::{DType, NpyFile, Order, WriteOptions, WriterBuilder};

use crate::{DIFFERENCE, Folder};

/// `a[i, k] = (2i + k)²` in C order, whose halved differences are `[[8, 12], [16, 20]]`.
pub(crate) const SQUARES: &[f64] = &[0.0, 1.0, 4.0, 9.0, 16.0, 25.0, 36.0, 49.0];
pub(crate) const RUN: &str = "itir run a.itir --backend interpreter";
pub(crate) const OTHERS: &str = "--origin a=1,0 --arg out=zeros:2x2 --arg s=0.5";

impl Folder {
    pub(crate) fn array<T: npyz::Serialize + Copy>(
        &self,
        name: &str,
        descr: &str,
        fortran: bool,
        shape: &[u64],
        values: &[T],
    ) {
        let mut bytes = Vec::new();
        let options =
            WriteOptions::new().dtype(DType::new_scalar(descr.parse().unwrap())).shape(shape);
        let order = if fortran { Order::Fortran } else { Order::C };
        let mut writer = options.order(order).writer(&mut bytes).begin_nd().unwrap();
        writer.extend(values.iter().copied()).unwrap();
        writer.finish().unwrap();
        self.write(name, bytes);
    }

    fn result<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Order, Vec<T>) {
        let file = NpyFile::new(std::fs::File::open(self.path(name)).unwrap()).unwrap();
        (file.shape().into(), file.order(), file.into_vec().unwrap())
    }
}

pub(crate) fn difference() -> Folder {
    let folder = Folder::with(&[("a.itir", DIFFERENCE)]);
    folder.array("a.npy", "<f8", false, &[4, 2], SQUARES);
    folder
}

#[test]
fn any_order_and_endianness_give_the_same() {
    let folder = difference();
    folder.array("big.npy", ">f8", false, &[4, 2], SQUARES);
    folder.array(
        "fortran.npy",
        "<f8",
        true,
        &[4, 2],
        &[0, 2, 4, 6, 1, 3, 5, 7].map(|at| SQUARES[at]),
    );
    for file in ["a.npy", "big.npy", "fortran.npy"] {
        assert_eq!(
            folder.run(&format!("{RUN} --arg a={file} {OTHERS} --out new/{file}")).ok(),
            format!("new/{file}/out.npy\n")
        );
        assert_eq!(
            folder.result(&format!("new/{file}/out.npy")),
            (vec![2, 2], Order::C, vec![8.0, 12.0, 16.0, 20.0])
        );
    }
}

#[test]
fn headers_are_read_as_numpy_reads_them() {
    let folder = difference();
    let run = |version: u8, header: &str, trailing: &[u8]| {
        let length = (header.len() as u32).to_le_bytes();
        let length = &length[..if version == 1 { 2 } else { 4 }];
        let data: Vec<u8> = SQUARES.iter().flat_map(|value| value.to_le_bytes()).collect();
        let parts = [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), &data, trailing];
        folder.write("b.npy", parts.concat());
        folder.run(&format!("{RUN} --arg a=b.npy {OTHERS}"))
    };
    let header =
        |descr, shape| format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}");
    let expected = folder.run(&format!("{RUN} --arg a=a.npy {OTHERS}")).ok();
    for descr in ["'=f8'", "'|f8'", "'f8'", "'d'", "'<d'", "'float64'", "'double'", "u'<f8'"] {
        assert_eq!(run(1, &header(descr, "(4, 2)"), b"").ok(), expected, "{descr}");
    }
    assert_eq!(run(1, &header("'<f8'", "(4L, 2L)"), b"").ok(), expected);
    assert_eq!(run(3, &header("'<f8'", "(4, 2)"), b"\x93NUMPY and so on").ok(), expected);
    let loose = " {\"shape\": (0x4,\r\n 2,), # rows\n 'fortran_order': False, 'descr': '<' 'f8'}\n";
    assert_eq!(run(2, loose, b"").ok(), expected);

    run(1, &header("'<L'", "(4, 2)"), b"").fails(1, "uint64");
    run(1, &header("[('u', '<f8')]", "(4, 2)"), b"").fails(1, "the dtype of records");
    run(1, &header("'<f8'", "(4, 2.0)"), b"").fails(2, "no dict of");
    run(1, &("-".repeat(9_999) + "1"), b"").fails(2, "no dict of");
    run(2, &"[".repeat(100_000), b"").fails(2, "longer than NumPy allows");
    run(4, "{}", b"").fails(2, "its version");
}

#[test]
fn an_output_keeps_its_order_and_what_is_not_written() {
    let folder = difference();
    folder.array("out.npy", "<f8", true, &[3, 2], &[-1.0; 6]);
    folder.array("s.npy", "<f8", false, &[], &[0.5]);
    folder
        .run(&format!(
            "{RUN} --arg a=a.npy --origin a=1,0 --arg out=out.npy --arg s=s.npy --out new"
        ))
        .ok();
    assert_eq!(
        folder.result("new/out.npy"),
        (vec![3, 2], Order::Fortran, vec![8.0, 16.0, -1.0, 12.0, 20.0, -1.0])
    );
    assert_eq!(folder.result::<f64>("out.npy").2, [-1.0; 6]);
}

#[test]
fn without_a_folder_results_are_summarised() {
    let summary = "\
out: float64 over I: [0, 2[, K: [0, 10[
  min 0.0, mean 2.8, max 20.0
  [[8.0, 12.0, 0.0, …, 0.0, 0.0, 0.0],
   [16.0, 20.0, 0.0, …, 0.0, 0.0, 0.0]]
";
    assert_eq!(
        difference().run(&format!("{RUN} --arg a=a.npy {}", OTHERS.replace("2x2", "2x10"))).ok(),
        summary
    );
}

#[test]
fn tuples_tables_and_odd_names() {
    let program = "\
connectivity E2V: Edge -> Vertex [2];
connectivity Unused: Edge -> Vertex [2];
sums(q: tuple[Field[[Vertex], int32], int32], `../out`: Field[[Edge], int32]) {
  `../out` @ u⟨ Edgeₕ: [0, 2[ ⟩ ← (⇑(λ(v, c) → fold(plus, ·c, neighbors(E2Vₒ, v))))(q[0], q[1]);
}";
    let folder = Folder::with(&[("a.itir", program)]);
    folder.array("v.npy", "<i4", false, &[3], &[1, 20, 300]);
    folder.array("e2v.npy", "<i8", false, &[2, 2], &[0_i64, 1, 1, 2]);
    folder.array("far.npy", "<i4", false, &[2, 2], &[0, 1, 1, 3]);
    let run = |table| {
        folder.run(&format!("{RUN} --arg q.0=v.npy --arg q.1=-1 --arg ../out=zeros:2 --arg Unused=v.npy --out new {table}"))
    };
    run("").fails(1, "E2V");
    run("--arg E2V=far.npy").fails(1, "E0404");
    run("--arg E2V=e2v.npy").ok();
    assert_eq!(folder.result::<i32>("new/..%2Fout.npy").2, [20, 319]);
}

#[test]
fn bad_arguments_are_named_and_nothing_is_written() {
    let folder = difference();
    folder.array("single.npy", "<f4", false, &[4, 2], &[0.0_f32; 8]);
    let whole = std::fs::read(folder.path("a.npy")).unwrap();
    folder.write("short.npy", &whole[..whole.len() - 1]);
    let complex = String::from_utf8_lossy(&whole[10..128]).replace("<f8", "<c8");
    folder.write("complex.npy", [&whole[..10], complex.as_bytes(), &whole[128..]].concat());
    for (arguments, status, cause) in [
        ("--arg out=zeros:2x2 --arg s=1".to_owned(), 1, "needs the argument `a`"),
        (format!("--arg a=a.npy {OTHERS} --arg b=1"), 1, "no parameter `b`"),
        (format!("--arg a=single.npy {OTHERS}"), 1, "float32"),
        (format!("--arg a=complex.npy {OTHERS}"), 1, "<c8"),
        (format!("--arg a=1.5 {OTHERS}"), 1, "`a` must be an array"),
        (format!("--arg a=zeros:3x2 {OTHERS}"), 1, "E0403"),
        (format!("--arg a=zeros:4 {OTHERS}"), 1, "2 entries for 1 axes"),
        (format!("--arg a=zeros:99999999999x99999999999 {OTHERS}"), 1, "no memory"),
        (format!("--arg a=a.npy {}", OTHERS.replace("0.5", "0,5")), 1, "`s` must be a scalar"),
        (format!("--arg a=absent.npy {OTHERS}"), 2, "cannot read absent.npy"),
        (format!("--arg a=short.npy {OTHERS}"), 2, "63 bytes"),
        (format!("--arg a=a.itir {OTHERS}"), 2, "no .npy file"),
        (format!("--arg a=a.npy {OTHERS} --arg s=1"), 2, "twice"),
        (OTHERS.into(), 2, "--origin a"),
        ("--arg a".into(), 2, "NAME=VALUE"),
    ] {
        folder.run(&format!("{RUN} {arguments} --out new")).fails(status, cause);
        assert!(!folder.path("new").exists());
    }
}

#[test]
fn outputs_appear_together_or_not_at_all() {
    let program =
        "p(a: Field[[I], bool], b: Field[[I], bool]) { {a, b} @ c⟨ Iₕ: [0, 1[ ⟩ ← {b, a}; }";
    let folder = Folder::with(&[("a.itir", program)]);
    std::fs::create_dir_all(folder.path("new/b.npy")).unwrap();
    folder
        .run(&format!("{RUN} --arg a=zeros:1 --arg b=zeros:1 --out new"))
        .fails(2, "cannot write new/b.npy");
    assert_eq!(std::fs::read_dir(folder.path("new")).unwrap().count(), 1);
}

#[test]
fn compiled_code_runs_and_is_cached_until_it_is_pruned() {
    let folder = difference();
    let line = format!("itir run a.itir --arg a=a.npy {OTHERS} --out new");
    let run =
        |tier, cxx| crate::finish(folder.command(&line).env("ITIR_TIER", tier).env("CXX", cxx), "");
    run("cpp", "no-such-compiler").fails(1, "ITIR_TIER=jit");
    assert!(run("auto", "no-such-compiler").stderr.starts_with("warning: `CXX` is"));
    assert_eq!(folder.result::<f64>("new/out.npy").2, [8.0, 12.0, 16.0, 20.0]);
    run("cpp", "").ok();
    assert_eq!(folder.result::<f64>("new/out.npy").2, [8.0, 12.0, 16.0, 20.0]);

    let listed = folder.run("itir cache").ok();
    assert!(listed.contains("itir_main"), "{listed}");
    assert!(folder.run("itir cache --prune --older-than 1").ok().starts_with("removed 0 entries"));
    assert!(!folder.run("itir cache --prune").ok().starts_with("removed 0 entries"));
    assert!(folder.run("itir cache").ok().starts_with("0 entries"));
}
