//! Compiles the variadic functions, which stable Rust cannot define.

fn main() {
    println!("cargo::rerun-if-changed=src/formats/variadic.c");
    cc::Build::new().file("src/formats/variadic.c").compile("krait_variadic");
}
