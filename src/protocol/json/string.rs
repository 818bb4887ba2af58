//! The end of a JSON string, found many bytes at a time. Most of a large reply is one string.

use std::ops::RangeInclusive;

use wide::u8x16;

use super::scan::{Notes, Scan, Stop};

const LANES: usize = 16;
const BLOCK: usize = 64;

/// From after the opening quotation mark to after the closing one, and whether there was an escape.
#[inline(always)]
pub fn rest(bytes: &[u8], at: usize, notes: &mut Notes) -> Scan<(usize, bool)> {
    let at = plain(bytes, at);
    if bytes.get(at) == Some(&b'"') {
        return Ok((at + 1, false));
    }
    Ok((escaped_rest(bytes, at, notes)?, true))
}

#[inline(never)]
fn escaped_rest(bytes: &[u8], mut at: usize, notes: &mut Notes) -> Scan<usize> {
    loop {
        at = match bytes[at..] {
            [b'"', ..] => return Ok(at + 1),
            [b'\\', b'u', ..] => unicode_escape(bytes, at, notes)?,
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => at + 2,
            _ => return Err(Stop),
        };
        // Some encoders write every letter of a script as an escape.
        if bytes.get(at) != Some(&b'\\') {
            at = plain(bytes, common_blocks(bytes, at));
        }
    }
}

/// Up to the next quotation mark, backslash or control character.
#[inline(always)]
fn plain(bytes: &[u8], mut at: usize) -> usize {
    while let Some(&lanes) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let lanes = u8x16::from_array(lanes);
        match (equal(lanes, b'"') | equal(lanes, b'\\') | control(lanes)).to_bitmask() {
            0 => at += LANES,
            stops => return at + stops.trailing_zeros() as usize,
        }
    }
    while !matches!(bytes.get(at), None | Some(0..b' ' | b'"' | b'\\')) {
        at += 1;
    }
    at
}

/// Over whole blocks of plain text and common escapes, with no branch on each escape: JSON inside
/// a string has one every few bytes. It never stops inside an escape.
#[inline(always)]
fn common_blocks(bytes: &[u8], mut at: usize) -> usize {
    const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    // 1 if the last block ended with a backslash that begins an escape.
    let mut carry = 0;
    while let Some(block) = bytes[at..].first_chunk::<BLOCK>() {
        let quotes = bits(block, |lanes| equal(lanes, b'"'));
        let backslashes = bits(block, |lanes| equal(lanes, b'\\'));
        let letters =
            bits(block, |lanes| equal(lanes, b'n') | equal(lanes, b'r') | equal(lanes, b't'));
        // The borrow of a subtraction marks every other backslash in a run, and the byte after an
        // odd run, as in Langdale and Lemire's simdjson.
        let runs = backslashes & !carry;
        let marked = ((runs << 1) | ODD_BITS).wrapping_sub(runs) ^ ODD_BITS;
        let escaped = marked ^ (backslashes | carry);
        let uncommon = escaped & !(quotes | backslashes | letters);
        let stops = (quotes & !escaped) | uncommon | bits(block, control);
        if stops != 0 {
            let first = stops.trailing_zeros();
            return at + first as usize - (uncommon >> first & 1) as usize;
        }
        (at, carry) = (at + BLOCK, (marked & backslashes) >> 63);
    }
    at - carry as usize
}

/// One bit for each byte that passes `test`.
#[inline(always)]
fn bits(block: &[u8; BLOCK], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let parts = block.as_chunks::<LANES>().0.iter().rev();
    parts.fold(0, |bits, &part| {
        bits << LANES | u64::from(test(u8x16::from_array(part)).to_bitmask())
    })
}

#[inline(always)]
fn equal(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn control(lanes: u8x16) -> u8x16 {
    lanes.min(u8x16::splat(0x1f)).simd_eq(lanes)
}

fn unicode_escape(bytes: &[u8], at: usize, notes: &mut Notes) -> Scan<usize> {
    const LENGTH: usize = 6;
    const LOW_SURROGATES: RangeInclusive<u32> = 0xdc00..=0xdfff;
    let unit = code_unit(&bytes[at..]).ok_or(Stop)?;
    if (0xd800..=0xdbff).contains(&unit)
        && code_unit(&bytes[at + LENGTH..]).is_some_and(|next| LOW_SURROGATES.contains(&next))
    {
        return Ok(at + 2 * LENGTH);
    }
    notes.is_unportable |= (0xd800..=0xdfff).contains(&unit);
    Ok(at + LENGTH)
}

/// The number in a leading `\uXXXX`.
fn code_unit(bytes: &[u8]) -> Option<u32> {
    // A table, as digits and letters alternate at random.
    const DIGITS: [u8; 256] = {
        let (mut digits, mut byte) = ([u8::MAX; 256], 0);
        while byte < 256 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit as u8;
            }
            byte += 1;
        }
        digits
    };
    let digits =
        bytes.strip_prefix(b"\\u")?.first_chunk::<4>()?.map(|byte| DIGITS[usize::from(byte)]);
    let unit = digits.iter().fold(0, |unit, &digit| unit << 4 | u32::from(digit));
    digits.iter().all(|&digit| digit < 16).then_some(unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_ends_where_serde_json_ends_it_wherever_the_blocks_fall() {
        // The uncommon come last, so that many strings have whole blocks without them.
        let good =
            ["n", r#"\""#, r"\\", r"\n", "é", "word ", r"\t", r"\/", r"\u00e9", r"\ud83d\ude00"];
        let bad = ["\"", "\\", "\n", r"\x", r"\u12g4", r"\ud800", r"\udc00", "\\\u{1}"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut verdicts = [0; 2];
        for _ in 0..20_000 {
            let kinds = random.usize(1..=good.len());
            let mut pieces: Vec<_> =
                (0..random.usize(..120)).map(|_| good[random.usize(..kinds)]).collect();
            if random.bool() {
                pieces.insert(random.usize(..=pieces.len()), bad[random.usize(..bad.len())]);
            }
            let text = format!(
                "\"{}{}\"{}",
                "a".repeat(random.usize(..3)),
                pieces.concat(),
                " ".repeat(random.usize(..80))
            );
            let mut theirs = serde_json::Deserializer::from_str(&text).into_iter::<String>();
            let expected = theirs.next().unwrap().ok().map(|_| theirs.byte_offset());
            let mut notes = Notes::default();
            let found = rest(text.as_bytes(), 1, &mut notes).ok().filter(|_| !notes.is_unportable);
            assert_eq!(found.map(|(end, _)| end), expected, "{text}");
            verdicts[usize::from(expected.is_some())] += 1;
        }
        assert!(verdicts.iter().all(|&count| count > 5_000), "{verdicts:?}");
    }
}
