//! Decodes the Huffman code of RFC 7541, appendix B.

use std::sync::LazyLock;

/// The length in bits of the code of each byte, and last of the end-of-string symbol. The code is
/// canonical: codes count upwards in order of length and then of symbol, so the lengths define it.
const LENGTHS: [u8; 257] = [
    13, 23, 28, 28, 28, 28, 28, 28, 28, 24, 30, 28, 28, 30, 28, 28, 28, 28, 28, 28, 28, 28, 30, 28,
    28, 28, 28, 28, 28, 28, 28, 28, 6, 10, 10, 12, 13, 6, 8, 11, 10, 10, 8, 11, 8, 6, 6, 6, 5, 5,
    5, 6, 6, 6, 6, 6, 6, 6, 7, 8, 15, 6, 12, 10, 13, 6, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7,
    7, 7, 7, 7, 7, 7, 7, 7, 8, 7, 8, 13, 19, 13, 14, 6, 15, 5, 6, 5, 6, 5, 6, 6, 6, 5, 7, 7, 6, 6,
    6, 5, 6, 7, 6, 5, 5, 6, 7, 7, 7, 7, 7, 15, 11, 14, 13, 28, 20, 22, 20, 20, 22, 22, 22, 23, 22,
    23, 23, 23, 23, 23, 24, 23, 24, 24, 22, 23, 24, 23, 23, 23, 23, 21, 22, 23, 22, 23, 23, 24, 22,
    21, 20, 22, 22, 23, 23, 21, 23, 22, 22, 24, 21, 22, 23, 23, 21, 21, 22, 21, 23, 22, 23, 23, 20,
    22, 22, 22, 23, 22, 22, 23, 26, 26, 20, 19, 22, 23, 22, 25, 26, 26, 26, 27, 27, 26, 24, 25, 19,
    21, 26, 27, 27, 26, 27, 24, 21, 21, 26, 26, 28, 27, 27, 27, 20, 24, 20, 21, 22, 21, 21, 23, 22,
    22, 25, 25, 24, 24, 26, 23, 26, 27, 26, 26, 27, 27, 27, 27, 27, 28, 27, 27, 27, 27, 27, 26, 30,
];
const SHORTEST: usize = 5;

/// The symbols in the order of their codes, and how many codes have each length.
static CODE: LazyLock<(Vec<usize>, [usize; 31])> = LazyLock::new(|| {
    let mut symbols: Vec<_> = (0..LENGTHS.len()).collect();
    symbols.sort_by_key(|&symbol| LENGTHS[symbol]);
    let count = |length| LENGTHS.iter().filter(|&&its| usize::from(its) == length).count();
    (symbols, std::array::from_fn(count))
});

/// Appends the text to `out`. `None` is a bad code or bad padding.
pub fn decode(mut coded: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (symbols, counts) = &*CODE;
    // The bits that are yet to be decoded are the top `held` of `bits`.
    let (mut bits, mut held) = (0_u64, 0);
    loop {
        while held <= 56
            && let Some(&byte) = coded.split_off_first()
        {
            bits |= u64::from(byte) << (56 - held);
            held += 8;
        }
        let (mut length, mut first_code, mut shorter_codes) = (SHORTEST, 0, 0);
        let symbol = loop {
            let rank = (bits >> (64 - length)) as usize - first_code;
            if rank < counts[length] {
                break symbols[shorter_codes + rank];
            }
            shorter_codes += counts[length];
            first_code = (first_code + counts[length]) << 1;
            length += 1;
        };
        if length > held {
            return (held < 8 && bits.leading_ones() as usize == held).then_some(());
        }
        out.push(symbol.try_into().ok()?);
        (bits, held) = (bits << length, held - length);
    }
}
