//! The framing of COPY's binary and text formats.

/// Opens binary COPY data: the signature, no flags and no extension.
pub const BINARY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";

/// Ends binary COPY data.
pub const BINARY_TRAILER: &[u8] = &[0xff, 0xff];

/// A NULL field of binary COPY.
pub const BINARY_NULL: &[u8] = &[0xff; 4];

/// The most bytes that PostgreSQL holds in one value.
pub(crate) const LARGEST_FIELD: usize = (1 << 30) - 1;

/// Appends `value` as a field of text COPY with the default delimiter, a tab.
#[inline]
pub fn escape_text(value: &[u8], out: &mut Vec<u8>) {
    // Without an early exit, the check compiles to vector instructions.
    if value.iter().fold(false, |found, &byte| found | is_special(byte)) {
        escape_specials(value, out);
    } else {
        out.extend_from_slice(value);
    }
}

#[inline]
fn is_special(byte: u8) -> bool {
    (byte == b'\\') | (byte == b'\t') | (byte == b'\n') | (byte == b'\r')
}

fn escape_specials(mut value: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = value.iter().position(|&byte| is_special(byte)) {
        let letter = match value[at] {
            b'\t' => b't',
            b'\n' => b'n',
            b'\r' => b'r',
            backslash => backslash,
        };
        out.extend_from_slice(&value[..at]);
        out.extend_from_slice(&[b'\\', letter]);
        value = &value[at + 1..];
    }
    out.extend_from_slice(value);
}

/// Appends a binary field of at most 16 bytes in one write.
#[inline(always)]
pub(crate) fn put_fixed<const N: usize>(payload: [u8; N], out: &mut Vec<u8>) {
    let mut field = [0; 20];
    field[3] = N as u8;
    field[4..4 + N].copy_from_slice(&payload);
    out.extend_from_slice(&field[..4 + N]);
}

/// Appends a binary field of at most [`LARGEST_FIELD`] bytes.
#[inline(always)]
pub(crate) fn put_bytes(payload: &[u8], out: &mut Vec<u8>) {
    // Flags and codes of one letter are common, and not worth a call to memcpy.
    if let &[letter] = payload {
        return put_fixed([letter], out);
    }
    out.extend_from_slice(&(payload.len() as u32).to_be_bytes());
    out.extend_from_slice(payload);
}

/// Appends the binary field whose payload `write` appends, or nothing if that fails.
#[inline]
pub(crate) fn put_with<E>(
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    write(out).inspect_err(|_| out.truncate(start))?;
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    Ok(())
}
