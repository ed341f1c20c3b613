//! Compiles the runtime once, for the machine code that is made in this process.

fn main() {
    println!("cargo::rerun-if-changed=src/cpp");
    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").cpp_link_stdlib(None).opt_level(2).debug(false);
    build.flags(["-fno-exceptions", "-fno-math-errno", "-Wno-missing-field-initializers"]);
    build.file("src/cpp/linked.cpp").compile("itir_linked");
}
