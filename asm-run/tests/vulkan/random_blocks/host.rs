// The start of the user's program. It runs before the shaders with the argument `encode`, and after them with `decode`.

use std::fmt::Debug;
use std::{env, fs};

use spirv_asm::typed::{Decode, Encode, SizeError};

fn check<T: Encode + Decode + Debug + PartialEq>(
    seed: u64,
    filled: impl Fn(&[u64]) -> T,
    to_bytes: fn(&T) -> Vec<u8>,
    from_bytes: fn(&[u8]) -> Result<T, SizeError>,
) {
    let filled_from = |extension| {
        let bytes = fs::read(format!("{seed}.{extension}")).unwrap();
        filled(&Vec::from_iter(bytes.as_chunks().0.iter().map(|number| u64::from_le_bytes(*number))))
    };
    if env::args().any(|argument| argument == "encode") {
        let data = filled_from("before");
        let bytes = to_bytes(&data);
        let mut stale = vec![0xff; bytes.len()];
        assert_eq!(data.write_bytes(&mut stale), Ok(bytes.len()), "seed {seed}");
        assert_eq!(stale, bytes, "seed {seed}");
        fs::write(format!("{seed}.bytes"), bytes).unwrap();
    } else {
        let bytes = fs::read(format!("{seed}.bytes")).unwrap();
        assert_eq!(from_bytes(&bytes), Ok(filled_from("after")), "seed {seed}");
    }
}
