use std::fs;
use std::io::{Read, Write};
use std::sync::atomic::Ordering;

use longshore_storage::Compression::{self, Bzip2, Gzip, Xz, Zstd};
use longshore_storage::OpenOptions;

use crate::{Folder, assert_fails, read_all, rows};

pub const KINDS: [(Compression, &str); 4] =
    [(Gzip, "a.gz"), (Zstd, "a.zst"), (Bzip2, "a.bz2"), (Xz, "a.xz")];

pub fn compress(compression: Compression, content: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn Read> = match compression {
        Gzip => Box::new(flate2::read::GzEncoder::new(content, flate2::Compression::fast())),
        Zstd => {
            let mut encoder = zstd::stream::read::Encoder::new(content, 1).unwrap();
            encoder.include_checksum(true).unwrap();
            Box::new(encoder)
        }
        Bzip2 => Box::new(bzip2::read::BzEncoder::new(content, bzip2::Compression::fast())),
        Xz => Box::new(liblzma::read::XzEncoder::new(content, 0)),
    };
    let mut packed = Vec::new();
    encoder.read_to_end(&mut packed).unwrap();
    packed
}

#[test]
fn every_member_is_read_whatever_the_name_and_the_buffer() {
    let folder = Folder::with(&[]);
    let members = [rows(0), rows(300), rows(0), rows(7)];
    for (compression, _) in KINDS {
        let packed: Vec<u8> =
            members.iter().flat_map(|member| compress(compression, member)).collect();
        for (name, buffer_size) in [("a.csv", 1), ("a.gz", 100), ("a", 1 << 16)] {
            let source = folder.source(name, &packed);
            let options = OpenOptions { fingerprint: true, ..OpenOptions::default() };
            let mut opened = source.open(&options).unwrap();
            assert_eq!(opened.compression, Some(compression));

            let (mut content, mut buffer) = (Vec::<u8>::new(), vec![0; buffer_size]);
            while let count @ 1.. = opened.reader.read(&mut buffer).unwrap() {
                content.extend(&buffer[..count]);
                assert_eq!(opened.reader.read(&mut []).unwrap(), 0);
            }
            assert_eq!(content, members.concat(), "{compression}");
            assert_eq!(opened.fingerprint.get(), Some(&source.fingerprint().unwrap()));
            assert_eq!(options.progress.load(Ordering::Relaxed), packed.len() as u64);
        }
    }
}

#[test]
fn a_file_cut_at_any_byte_is_an_error() {
    let folder = Folder::with(&[]);
    for (compression, name) in KINDS {
        let member = compress(compression, &rows(60));
        let packed = member.repeat(2);
        for size in (0..packed.len()).filter(|size| *size != member.len()) {
            let result = read_all(&folder.source(name, &packed[..size]));
            assert!(result.is_err(), "{compression} cut at {size}");
            assert_fails(result, &[name, "not a whole"]);
        }
    }
}

#[test]
fn a_changed_byte_never_changes_the_content_unnoticed() {
    let folder = Folder::with(&[]);
    let content = rows(60);
    for (compression, name) in KINDS {
        let packed = compress(compression, &content);
        for position in 0..packed.len() {
            let mut corrupt = packed.clone();
            corrupt[position] ^= 0x10;
            match read_all(&folder.source(name, corrupt)) {
                Ok(read) => assert_eq!(read, content, "{compression} at {position}"),
                error => assert_fails(error, &[name]),
            }
        }
    }
}

#[test]
fn trailing_bytes_are_an_error_however_often_it_is_read() {
    let folder = Folder::with(&[]);
    for (compression, name) in KINDS {
        for trailer in [&b"\n"[..], b"\0", b"1,a row added to the packed file\n"] {
            let source = folder.source(name, [&compress(compression, &rows(99)), trailer].concat());
            let mut reader = source.open(&OpenOptions::default()).unwrap().reader;
            for _ in 0..3 {
                assert_fails(reader.read_to_end(&mut Vec::new()), &[name, "not a whole"]);
            }
        }
    }
}

#[test]
fn a_change_to_a_compressed_file_is_not_called_damage() {
    let folder = Folder::with(&[]);
    for (compression, name) in KINDS {
        let source = folder.source(name, compress(compression, &rows(999)));
        let mut reader = source.open(&OpenOptions::default()).unwrap().reader;
        fs::write(folder.path(name), "").unwrap();
        assert_fails(reader.read_to_end(&mut Vec::new()), &[name, "shrank after"]);
    }
}

#[test]
fn zstd_takes_long_windows_and_skippable_frames() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(28).unwrap();
    encoder.write_all(&rows(50)).unwrap();
    let frame = encoder.finish().unwrap();
    assert!(zstd::decode_all(&frame[..]).is_err(), "the window is past the library's default");

    let skippable = b"\x5e\x2a\x4d\x18\x03\0\0\0abc";
    let packed = [skippable, &frame[..], skippable].concat();
    assert_eq!(read_all(&Folder::with(&[]).source("a", packed)).unwrap(), rows(50));
}

#[test]
fn text_is_not_mistaken_for_compression() {
    let folder = Folder::with(&[]);
    let chinese = "表".repeat(200);
    for (name, text) in [
        ("a.csv", "BZh"),
        ("a.csv", "BZh9,Brittany,1\n"),
        ("a.csv", "PK,name\n"),
        ("a.csv", "\x1f1\x1f2\n"),
        ("unpacked.csv.gz", "1,a\n"),
        ("unpacked.csv.gz", &chinese),
    ] {
        assert_eq!(read_all(&folder.source(name, text)).unwrap(), text.as_bytes());
    }
    assert_fails(read_all(&folder.source("zeros.gz", [0; 999])), &["zeros.gz", "not a whole gzip"]);
}

#[test]
fn archives_are_named_for_what_they_are() {
    let folder = Folder::with(&[]);
    let tar = [&[b'a'; 257][..], b"ustar\x0000", &[0; 999]].concat();
    for (content, what) in [
        (b"PK\x03\x04....".into(), "zip"),
        (b"7z\xbc\xaf\x27\x1c..".into(), "7-Zip"),
        (b"Rar!\x1a\x07..".into(), "RAR"),
        (b"\x04\x22\x4d\x18..".into(), "LZ4"),
        (compress(Gzip, &tar), "tar"),
        (compress(Gzip, &compress(Gzip, &rows(9))), "twice"),
        (tar, "tar"),
    ] {
        assert_fails(read_all(&folder.source("a.csv", content)), &["a.csv", what]);
    }
}
