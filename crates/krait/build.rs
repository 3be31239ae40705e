//! Links the command so that starting it touches few pages.

fn main() {
    println!("cargo::rerun-if-changed=layout.ld");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        // At a fixed address, the tables of classes and methods need no relocating.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // Extension modules find the C API in the command itself.
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=Py*,--export-dynamic-symbol=_Py*");
        println!("cargo::rustc-link-arg-bins=-T{}/layout.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
