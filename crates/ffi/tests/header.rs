//! Keeps the committed header in step with the source. `LATH_WRITE_HEADER=1` writes it anew.

use std::{env, fs};

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let mut generated = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/lib.rs")
        .generate()
        .unwrap()
        .write(&mut generated);
    if env::var_os("LATH_WRITE_HEADER").is_some() {
        fs::write("include/lath.h", &generated).unwrap();
    }
    let committed = fs::read_to_string("include/lath.h").unwrap();
    let is_current = committed
        .lines()
        .eq(str::from_utf8(&generated).unwrap().lines());
    assert!(
        is_current,
        "run `LATH_WRITE_HEADER=1 cargo test --package lath-ffi`"
    );
}
