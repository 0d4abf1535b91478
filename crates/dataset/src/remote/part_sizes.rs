//! The sizes of an upload's parts, which must be chosen before the size of the whole is known.

use lath::Result;
use reqwest::Url;

/// The most parts that a store takes for one object.
pub const MOST_PARTS: usize = 10_000;

#[derive(Clone, Copy)]
pub enum PartSizes {
    /// From 8 MiB, doubling after each thousand. Small objects take little memory, and the parts hold over 5 TiB.
    Growing,
    Equal(usize),
}

impl PartSizes {
    /// From the option `part_size`, or else to suit the store at `endpoint`.
    pub fn new(option: Option<&str>, endpoint: Option<&str>) -> Result<PartSizes> {
        if let Some(text) = option {
            return crate::parse_size(text)
                .ok()
                .filter(|&size| size <= 5 << 30)
                .and_then(|size| usize::try_from(size).ok())
                .map(PartSizes::Equal)
                .ok_or_else(|| error!(Usage, "the option part_size takes a size up to 5GiB"));
        }
        // Cloudflare's R2 refuses parts of different sizes, and only once they have all been sent.
        let url = endpoint.and_then(|text| Url::parse(text).ok());
        Ok(match url.as_ref().and_then(Url::host_str) {
            Some(host) if host.ends_with(".r2.cloudflarestorage.com") => PartSizes::Equal(32 << 20),
            _ => PartSizes::Growing,
        })
    }

    /// The size of the part at `index`, unless it is the last.
    pub fn of(self, index: usize) -> usize {
        match self {
            PartSizes::Growing => (8 << 20) << (index / 1000).min(8),
            PartSizes::Equal(size) => size,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(endpoint: Option<&str>) -> Vec<u64> {
        let sizes = PartSizes::new(None, endpoint).unwrap();
        (0..MOST_PARTS).map(|at| sizes.of(at) as u64).collect()
    }

    #[test]
    fn r2_gets_parts_of_one_size() {
        for account in ["made-up", "made-up.eu"] {
            let endpoint = format!("https://{account}.r2.cloudflarestorage.com");
            let sizes = sizes(Some(&endpoint));
            assert!(sizes.iter().all(|&size| size == sizes[0]));
        }
    }

    #[test]
    fn other_stores_get_parts_that_hold_five_tebibytes() {
        assert!(sizes(None).iter().sum::<u64>() >= 5 << 40);
    }
}
