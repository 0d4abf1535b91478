//! A WebAssembly module that adds up the fares of a file of trips. `run.mjs` calls it.

use std::cell::RefCell;

thread_local! {
    /// The file on its way in, and then the answer on its way out.
    static EXCHANGE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Sizes the exchange buffer, keeping what it holds, and returns where it lies.
#[unsafe(no_mangle)]
pub extern "C" fn buffer(len: usize) -> *mut u8 {
    EXCHANGE.with_borrow_mut(|buffer| {
        buffer.resize(len, 0);
        buffer.as_mut_ptr()
    })
}

/// Replaces the file in the buffer with a line of text about it, and returns that line's length.
#[unsafe(no_mangle)]
pub extern "C" fn summarize() -> usize {
    let line = total_fare(EXCHANGE.take()).unwrap_or_else(|error| format!("error: {error}"));
    let len = line.len();
    EXCHANGE.set(line.into_bytes());
    len
}

fn total_fare(file: Vec<u8>) -> lath::Result<String> {
    let fares: Vec<f64> = lath::Reader::from_bytes(file)?.read_column("fare")?;
    Ok(format!(
        "{} trips, {} in fares",
        fares.len(),
        fares.iter().sum::<f64>()
    ))
}
