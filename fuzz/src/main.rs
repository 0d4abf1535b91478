//! Every fuzz target, in one binary because instrumented builds are slow. `LATH_FUZZ_TARGET` picks the one to run.
#![no_main]

mod check;
mod files;
mod generate;
mod keys;
mod seed;
mod text;

use std::sync::LazyLock;

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 11] = [
    ("decoders", lath::fuzzing::decoders),
    ("file", files::file),
    ("filter", text::filter),
    ("footer", files::footer),
    ("indexes", files::indexes),
    ("json", text::json),
    ("kernels", lath::fuzzing::kernels),
    ("keys", keys::keys),
    ("page", lath::fuzzing::page),
    ("validator", files::validator),
    ("write_read", files::write_read),
];

static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let (name, names) = (
        std::env::var("LATH_FUZZ_TARGET").unwrap_or_default(),
        TARGETS.map(|(name, _)| name),
    );
    if name == "seed" {
        seed::fill_corpus(env!("CARGO_MANIFEST_DIR").as_ref());
        println!("{}", names.join(" "));
        std::process::exit(0);
    }
    let Some((_, target)) = TARGETS.into_iter().find(|target| target.0 == name) else {
        eprintln!(
            "Set LATH_FUZZ_TARGET to one of {names:?}, or to \"seed\" to fill their corpus and list them."
        );
        std::process::exit(2);
    };
    target
});

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&CHOSEN); }, |input: &[u8]| CHOSEN(input));
