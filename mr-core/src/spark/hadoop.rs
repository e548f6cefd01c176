//! Files that are named by a URI, which `java/Storage.java` opens through Hadoop.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use super::link::{Field, Link, Reply};
use crate::io::Upload;
use crate::{Error, Result};

/// The most bytes in one request.
const TRANSFER: usize = 1 << 20;

/// A file of an input.
pub(super) struct Stored {
    pub uri: String,
    pub size: u64,
    pub block_size: u64,
    /// Where each block starts, and the machines that hold it.
    pub blocks: Vec<(u64, Vec<String>)>,
}

pub(super) enum Found {
    Nothing,
    File,
    /// With its entries. The name of a folder ends in a slash.
    Folder(Vec<String>),
}

#[derive(Clone)]
pub(super) struct Hadoop(pub Arc<Link>);

impl Hadoop {
    /// The files of a path, folder or glob, in name order.
    pub fn list(&self, uri: &str) -> Result<Vec<Stored>> {
        let reply = self.ask("list", &[&uri]);
        let mut reply = reply.map_err(|cause| Error::io("open", uri.as_ref(), cause))?;
        let mut files = Vec::new();
        while reply.has_more() {
            let (uri, size, block_size) = (reply.parsed()?, reply.parsed()?, reply.parsed()?);
            let blocks: String = reply.parsed()?;
            let blocks = blocks.lines().filter_map(|line| {
                let mut words = line.split_whitespace();
                Some((words.next()?.parse().ok()?, words.map(str::to_owned).collect()))
            });
            files.push(Stored { uri, size, block_size, blocks: blocks.collect() });
        }
        files.sort_by(|a, b| a.uri.split('/').cmp(b.uri.split('/')));
        Ok(files)
    }

    pub fn examine(&self, uri: &str) -> io::Result<Found> {
        let fields = self.ask("examine", &[&uri])?.0;
        let mut fields = fields.map(|field| String::from_utf8_lossy(&field).into_owned());
        Ok(match fields.next().as_deref() {
            Some("folder") => Found::Folder(fields.collect()),
            Some("absent") => Found::Nothing,
            _ => Found::File,
        })
    }

    pub fn open(&self, uri: &str, size: u64) -> impl Read + Seek + Send + use<> {
        Download { hadoop: self.clone(), uri: uri.to_owned(), size, position: 0 }
    }

    /// A new file in a folder that exists. A link writes one file at a time.
    pub fn create(&self, uri: &str) -> io::Result<Box<dyn Upload>> {
        self.ask("create", &[&uri])?;
        Ok(Box::new(NewFile { hadoop: self.clone(), uri: uri.to_owned() }))
    }

    /// Makes a folder that the JVM deletes when it stops, even if this process was killed.
    pub fn make_temporary_folder(&self, uri: &str) -> io::Result<()> {
        self.ask("temporary", &[&uri]).and_then(|_| self.make_folder(uri))
    }

    pub fn make_folder(&self, uri: &str) -> io::Result<()> {
        self.ask("mkdirs", &[&uri]).map(drop)
    }

    /// Fails if `to` exists.
    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.ask("rename", &[&from, &to]).map(drop)
    }

    pub fn delete(&self, uri: &str) -> io::Result<()> {
        self.ask("delete", &[&uri]).map(drop)
    }

    fn ask(&self, verb: &str, fields: &[&dyn Field]) -> io::Result<Reply> {
        self.0.ask(verb, fields).map_err(io::Error::other)
    }
}

struct Download {
    hadoop: Hadoop,
    uri: String,
    size: u64,
    position: u64,
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.size.saturating_sub(self.position).min(out.len().min(TRANSFER) as u64);
        if length == 0 {
            return Ok(0);
        }
        let mut reply = self.hadoop.ask("read", &[&self.uri, &self.position, &length])?;
        let read = reply.bytes().map_err(io::Error::other)?.as_slice().read(out)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Download {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.size.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

struct NewFile {
    hadoop: Hadoop,
    uri: String,
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(TRANSFER)];
        self.hadoop.ask("write", &[&self.uri, &bytes]).map(|_| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for NewFile {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.hadoop.ask("close", &[&self.uri]).map(drop)
    }
}
