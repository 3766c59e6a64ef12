fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // A host's threads may still hold our thread-local destructors after `dlclose`.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
        // The number is the ABI's, which only a change that breaks old programs would raise.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libzoolet.so.1");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
