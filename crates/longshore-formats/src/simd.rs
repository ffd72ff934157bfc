//! Compares 64 bytes at a time, giving one bit a byte, with instructions chosen at run time.
//!
//! All of the crate's `unsafe` is here.

/// The bytes in a block, and the bits in a mask. Bit 0 is the first byte.
pub(crate) const BLOCK: usize = 64;

/// A mask of the first `len` bytes.
#[inline(always)]
pub(crate) fn first_bits(len: usize) -> u64 {
    if len < BLOCK { (1 << len) - 1 } else { !0 }
}

/// The bytes that follow `bits`, passing the block's last bit on through `carry`.
#[inline(always)]
pub(crate) fn following(bits: u64, carry: &mut u64) -> u64 {
    bits << 1 | std::mem::replace(carry, bits >> 63)
}

/// The first, third, fifth and so on of each run of set bits: the escapes that are not escaped.
#[inline(always)]
pub(crate) fn alternate(bits: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let run_starts = bits & !(bits << 1);
    // Adding a run's first bit carries through the run and clears it.
    let runs_from_odd = bits & bits.wrapping_add(run_starts & EVEN);
    bits & (EVEN ^ runs_from_odd)
}

/// How many of the first `most` bytes are ASCII before one is not. Unlike a library's search it is
/// quick on the short runs within a field.
#[inline(always)]
pub(crate) fn ascii_len(bytes: &[u8], most: usize) -> usize {
    let mut len = 0;
    while let Some(&word) = bytes[len..].first_chunk() {
        let beyond = u128::from_le_bytes(word) & u128::from_le_bytes([0x80; 16]);
        if beyond != 0 || len + 16 >= most {
            return most.min(len + beyond.trailing_zeros() as usize / 8);
        }
        len += 16;
    }
    most.min(len + bytes[len..].iter().take_while(|byte| byte.is_ascii()).count())
}

/// For each byte, the positions of its set bits.
pub(crate) static SET_BITS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut i) = (byte, 0);
        while rest != 0 {
            table[byte][i] = usize::trailing_zeros(rest) as u8;
            (rest, i) = (rest & (rest - 1), i + 1);
        }
        byte += 1;
    }
    table
};

/// An instruction set. Holding a value proves that the processor has it.
pub(crate) trait Simd: Copy {
    type Vector: Copy;

    fn load(self, bytes: &[u8; BLOCK]) -> Self::Vector;

    /// The bytes that equal `byte`.
    fn equal(self, vector: Self::Vector, byte: u8) -> u64;

    /// Sets each bit that has an odd number of set bits at or before it.
    #[inline(always)]
    fn running_parity(self, bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
    }

    /// The `bytes` at each of `positions`.
    #[inline(always)]
    fn shuffle(self, bytes: &[u8; 8], positions: &[u8; 8]) -> [u8; 8] {
        positions.map(|at| bytes[usize::from(at % 8)])
    }

    /// Writes the bytes of the block at `text[at]` that are in `keep`, then rubbish.
    #[inline(always)]
    fn compress(self, text: &[u8], at: usize, keep: u64, out: &mut [u8; BLOCK]) {
        let bytes = match text[at..].first_chunk() {
            Some(bytes) => bytes,
            None => &padded(&text[at..]),
        };
        let mut len = 0;
        for (bytes, keep) in bytes.as_chunks().0.iter().zip(keep.to_le_bytes()) {
            out[len..len + 8].copy_from_slice(&self.shuffle(bytes, &SET_BITS[usize::from(keep)]));
            len += keep.count_ones() as usize;
        }
    }

    /// The block at `text[at]`, and the mask of those of its bytes that exist.
    #[inline(always)]
    fn load_at(self, text: &[u8], at: usize) -> (Self::Vector, u64) {
        let rest = text.get(at..).unwrap_or_default();
        match rest.first_chunk() {
            Some(bytes) => (self.load(bytes), !0),
            None => (self.load(&padded(rest)), first_bits(rest.len())),
        }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..bytes.len()].copy_from_slice(bytes);
    block
}

/// A loop that is compiled once for each instruction set. `run`, and all it calls with `simd`,
/// must be `#[inline(always)]`, or the vector instructions become function calls.
pub(crate) trait Kernel {
    type Output;

    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// Vector instructions that this processor has. All give the same results.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(Choice);

#[derive(Clone, Copy, Debug)]
enum Choice {
    Portable,
    Baseline(Baseline),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
}

impl InstructionSet {
    /// The fastest.
    pub fn best() -> InstructionSet {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = x86::Avx2::detect() {
            return InstructionSet(Choice::Avx2(avx2));
        }
        InstructionSet(Choice::Baseline(Baseline))
    }

    /// Plain integer code, the architecture's baseline, and the fastest, which may be the same.
    pub fn available() -> [InstructionSet; 3] {
        [InstructionSet(Choice::Portable), InstructionSet(Choice::Baseline(Baseline)), Self::best()]
    }

    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Choice::Portable => kernel.run(Portable),
            Choice::Baseline(baseline) => kernel.run(baseline),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(avx2) => avx2.run(kernel),
        }
    }
}

// The baseline is what every processor of the architecture has, so it needs no dispatch.
cfg_select! {
    target_arch = "x86_64" => { pub(crate) use x86::Sse2 as Baseline; }
    all(target_arch = "aarch64", target_endian = "little") => {
        pub(crate) use arm::Neon as Baseline;
    }
    _ => { pub(crate) use Portable as Baseline; }
}

/// Eight bytes at a time in ordinary integers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Portable;

impl Simd for Portable {
    type Vector = [u64; 8];

    #[inline(always)]
    fn load(self, bytes: &[u8; BLOCK]) -> [u64; 8] {
        std::array::from_fn(|i| u64::from_le_bytes(bytes.as_chunks().0[i]))
    }

    #[inline(always)]
    fn equal(self, words: [u64; 8], byte: u8) -> u64 {
        const LOW_SEVEN: u64 = u64::from_le_bytes([0x7F; 8]);
        // Multiplying by this gathers the top bit of each byte in the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        words.into_iter().rev().fold(0, |mask, word| {
            let difference = word ^ u64::from_le_bytes([byte; 8]);
            let is_zero = !(((difference & LOW_SEVEN) + LOW_SEVEN) | difference | LOW_SEVEN);
            mask << 8 | is_zero.wrapping_mul(GATHER) >> 56
        })
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{BLOCK, Kernel, Simd};

    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Sse2;

    impl Simd for Sse2 {
        type Vector = [__m128i; 4];

        #[inline(always)]
        fn load(self, bytes: &[u8; BLOCK]) -> Self::Vector {
            // SAFETY: both types are 64 bytes, for which any bits are valid.
            unsafe { transmute(*bytes) }
        }

        #[inline(always)]
        fn equal(self, vector: Self::Vector, byte: u8) -> u64 {
            // SAFETY: SSE2 is part of x86-64.
            let [a, b, c, d] = vector.map(|part| unsafe {
                _mm_movemask_epi8(_mm_cmpeq_epi8(part, _mm_set1_epi8(byte as i8))) as u64
            });
            a | b << 16 | c << 32 | d << 48
        }
    }

    /// AVX2, with the bit instructions of the same generation.
    #[derive(Clone, Copy, Debug)]
    pub(super) struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Avx2> {
            let present = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("pclmulqdq");
            present.then_some(Avx2(()))
        }

        pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,pclmulqdq")]
            fn enabled<K: Kernel>(avx2: Avx2, kernel: K) -> K::Output {
                kernel.run(avx2)
            }
            // SAFETY: only `detect` makes an `Avx2`, having found each of these features.
            unsafe { enabled(self, kernel) }
        }
    }

    impl Simd for Avx2 {
        type Vector = [__m256i; 2];

        #[inline(always)]
        fn load(self, bytes: &[u8; BLOCK]) -> Self::Vector {
            // SAFETY: both types are 64 bytes, for which any bits are valid.
            unsafe { transmute(*bytes) }
        }

        #[inline(always)]
        fn equal(self, [low, high]: Self::Vector, byte: u8) -> u64 {
            // SAFETY: `self` proves that the processor has AVX2.
            unsafe {
                let wanted = _mm256_set1_epi8(byte as i8);
                let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) as u32;
                let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) as u32;
                u64::from(low) | u64::from(high) << 32
            }
        }

        #[inline(always)]
        fn shuffle(self, bytes: &[u8; 8], positions: &[u8; 8]) -> [u8; 8] {
            // SAFETY: `self` proves that the processor has AVX2, which includes SSSE3.
            unsafe {
                let bytes = _mm_cvtsi64_si128(i64::from_le_bytes(*bytes));
                let positions = _mm_cvtsi64_si128(i64::from_le_bytes(*positions));
                _mm_cvtsi128_si64(_mm_shuffle_epi8(bytes, positions)).to_le_bytes()
            }
        }

        #[inline(always)]
        fn running_parity(self, bits: u64) -> u64 {
            // SAFETY: `self` proves that the processor has carry-less multiplication.
            unsafe {
                let bits = _mm_cvtsi64_si128(bits as i64);
                _mm_cvtsi128_si64(_mm_clmulepi64_si128(bits, _mm_set1_epi8(-1), 0)) as u64
            }
        }
    }
}

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod arm {
    use std::arch::aarch64::*;

    use super::{BLOCK, Simd};

    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Neon;

    impl Simd for Neon {
        type Vector = uint8x16x4_t;

        #[inline(always)]
        fn load(self, bytes: &[u8; BLOCK]) -> Self::Vector {
            // SAFETY: NEON is part of AArch64, and this reads the array's 64 bytes.
            unsafe { vld1q_u8_x4(bytes.as_ptr()) }
        }

        #[inline(always)]
        fn equal(self, vector: Self::Vector, byte: u8) -> u64 {
            // SAFETY: NEON is part of AArch64.
            unsafe {
                // Each match keeps its own bit; three pairwise sums pack eight bytes into one.
                let weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
                let [a, b, c, d] = [vector.0, vector.1, vector.2, vector.3]
                    .map(|part| vandq_u8(vceqq_u8(part, vdupq_n_u8(byte)), weights));
                let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
                vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0)
            }
        }

        #[inline(always)]
        fn shuffle(self, bytes: &[u8; 8], positions: &[u8; 8]) -> [u8; 8] {
            // SAFETY: NEON is part of AArch64.
            unsafe {
                let bytes = vcreate_u8(u64::from_le_bytes(*bytes));
                let picked = vtbl1_u8(bytes, vcreate_u8(u64::from_le_bytes(*positions)));
                vget_lane_u64(vreinterpret_u64_u8(picked), 0).to_le_bytes()
            }
        }
    }
}
