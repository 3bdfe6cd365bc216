//! Compiles the model into OUT_DIR, and links it. INGOT names the program if it is not on the PATH.
use std::{env, process::Command};

const MODEL: &str = "../tagger/model";

fn main() {
    let folder = format!("{}/travel", env::var("OUT_DIR").unwrap());
    let status = Command::new(env::var("INGOT").unwrap_or("ingot".into()))
        .args(["compile", MODEL, "-o", &folder, "--name", "travel", "--rust", "--backend", "llvm", "--quiet"])
        .args(["--target", &env::var("TARGET").unwrap()])
        .status()
        .expect("cannot start ingot: put it on the PATH, or name it in INGOT");
    assert!(status.success(), "ingot could not compile the model");
    println!("cargo::rustc-link-search=native={folder}");
    println!("cargo::rustc-link-lib=static=travel");
    println!("cargo::rerun-if-changed={MODEL}");
    println!("cargo::rerun-if-env-changed=INGOT");
}
