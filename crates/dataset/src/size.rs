//! Byte counts as people write them.

use lath::Result;

/// The bytes in a size such as `128MB` (128,000,000), `128MiB` (134,217,728), `1.5 GB`, `1e6` or `1_000`.
///
/// The units are k, M, G, T and P, or Ki to Pi, in any case and with or without B. The arithmetic is exact, and a part
/// of a byte is dropped. A size below one byte is an error.
///
/// ```
/// assert_eq!(lath_dataset::parse_size("8.2MB")?, 8_200_000);
/// assert!(lath_dataset::parse_size("1,000").is_err());
/// # Ok::<(), lath::Error>(())
/// ```
pub fn parse_size(text: &str) -> Result<u64> {
    let bytes = bytes(&text.trim().to_ascii_lowercase()).filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| {
        error!(
            Usage,
            "{text:?} is not a size of 1 byte or more, such as 4096, 128MB or 1.5GiB"
        )
    })
}

fn bytes(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.rfind(|c: char| c.is_ascii_digit())? + 1);
    let unit = unit.trim_start();
    let power = |prefix: &u8| Some(b"kmgtp".iter().position(|known| known == prefix)? as u32 + 1);
    let unit = match unit.strip_suffix('b').unwrap_or(unit).as_bytes() {
        [] => 1,
        [prefix] => 1000u128.pow(power(prefix)?),
        [prefix, b'i'] => 1024u128.pow(power(prefix)?),
        _ => return None,
    };
    let (number, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let number = number.replace('_', "");
    let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
    let digits = Some(format!("{whole}{fraction}"))
        .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
    let scaled = digits.parse::<u128>().ok()?.checked_mul(unit)?;
    let exponent = exponent
        .parse::<i32>()
        .ok()?
        .checked_sub(fraction.len().try_into().ok()?)?;
    let shift = 10u128.checked_pow(exponent.unsigned_abs())?;
    if exponent < 0 {
        scaled / shift
    } else {
        scaled.checked_mul(shift)?
    }
    .try_into()
    .ok()
}
