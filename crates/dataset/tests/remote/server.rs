//! A server on loopback that plays a web server, S3 and Google Cloud Storage, and misbehaves on request.
//!
//! It keeps objects by their path, such as `bucket/a/b`. The two stores share the XML API that it speaks.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use percent_encoding::percent_decode_str;

/// Small, so that listings have several pages.
const PAGE: usize = 3;

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// The path and query, as they were sent.
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn query(&self, name: &str) -> Option<String> {
        let mut pairs = self
            .target
            .split_once('?')?
            .1
            .split('&')
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs
            .find(|(key, _)| *key == name)
            .map(|(_, value)| decoded(&value.replace('+', " ")))
    }

    pub fn range(&self) -> Option<Range<usize>> {
        let (first, last) = self
            .headers
            .get("range")?
            .strip_prefix("bytes=")?
            .split_once('-')?;
        Some(first.parse().ok()?..last.parse::<usize>().ok()? + 1)
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// Closes the connection after this many bytes of the body, or for 0 before the status.
    pub cut: Option<usize>,
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Answer {
        Answer {
            status,
            headers: Vec::new(),
            body: body.into(),
            cut: None,
        }
    }

    pub fn error(status: u16, code: &str) -> Answer {
        Answer::new(status, format!("<Error><Code>{code}</Code></Error>"))
    }

    pub fn with(mut self, header: &'static str, value: impl Into<String>) -> Answer {
        self.headers.push((header, value.into()));
        self
    }
}

/// Answers a request. It is given the honest server, to call as it likes.
type Behaviour = Arc<dyn Fn(Request, &dyn Fn(&Request) -> Answer) -> Answer + Send + Sync>;

#[derive(Default)]
pub struct State {
    pub objects: BTreeMap<String, Arc<[u8]>>,
    /// The parts of each unfinished upload.
    pub uploads: BTreeMap<String, BTreeMap<u32, Vec<u8>>>,
    /// Without their bodies.
    pub requests: Vec<Request>,
    behaviour: Option<Behaviour>,
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let shared = server.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let server = shared.clone();
                thread::spawn(move || server.serve(&connection));
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        self.state()
            .objects
            .insert(path.to_owned(), bytes.as_ref().into());
    }

    pub fn behave(
        &self,
        how: impl Fn(Request, &dyn Fn(&Request) -> Answer) -> Answer + Send + Sync + 'static,
    ) {
        self.state().behaviour = Some(Arc::new(how));
    }

    fn serve(&self, mut connection: &TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let mut input = BufReader::new(connection);
        while let Some(request) = receive(&mut input)? {
            let (is_head, honest) = (request.method == "HEAD", |request: &Request| {
                self.state().answer(request)
            });
            self.state().requests.push(Request {
                body: Vec::new(),
                ..request.clone()
            });
            let behaviour = self.state().behaviour.clone();
            let answer =
                behaviour.map_or_else(|| honest(&request), |how| how(request.clone(), &honest));
            if answer.cut == Some(0) {
                break;
            }
            let headers: String = answer
                .headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n"))
                .collect();
            let (status, len) = (answer.status, answer.body.len());
            if headers.contains("Transfer-Encoding: chunked") {
                write!(connection, "HTTP/1.1 {status} \r\n{headers}\r\n")?;
                if !is_head {
                    write!(connection, "{len:x}\r\n")?;
                    connection.write_all(&answer.body)?;
                    connection.write_all(b"\r\n0\r\n\r\n")?;
                }
                continue;
            }
            connection.write_all(
                format!("HTTP/1.1 {status} \r\nContent-Length: {len}\r\n{headers}\r\n").as_bytes(),
            )?;
            if !is_head {
                connection.write_all(&answer.body[..answer.cut.unwrap_or(len).min(len)])?;
                if answer.cut.is_some_and(|cut| cut < len) {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn receive(input: &mut BufReader<&TcpStream>) -> io::Result<Option<Request>> {
    let lines: Vec<String> = input
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let mut words = lines.iter().flat_map(|line| line.split(' '));
    let Some((method, target)) = words.next().zip(words.next()) else {
        return Ok(None);
    };
    let pairs = lines[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = pairs
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |len| len.parse().unwrap())
    ];
    input.read_exact(&mut body)?;
    let path = decoded(&target.split('?').next().unwrap()[1..]);
    Ok(Some(Request {
        method: method.to_owned(),
        path,
        target: target.to_owned(),
        headers,
        body,
    }))
}

fn tag(bytes: &[u8]) -> String {
    let sample = (bytes.len(), &bytes[..bytes.len().min(1024)]);
    format!(
        "\"{:x}\"",
        BuildHasherDefault::<DefaultHasher>::default().hash_one(sample)
    )
}

/// The text of each `<name>` element.
fn elements(xml: &[u8], name: &str) -> Vec<String> {
    let xml = String::from_utf8_lossy(xml);
    xml.split(&format!("<{name}>"))
        .skip(1)
        .map(|rest| rest.split('<').next().unwrap().to_owned())
        .collect()
}

impl State {
    fn answer(&mut self, request: &Request) -> Answer {
        let Request { path, body, .. } = request;
        match (&*request.method, request.query("uploadId")) {
            ("GET", _) if request.query("list-type").is_some() => self.list(request),
            ("GET" | "HEAD", _) => self.get(request),
            ("POST", None) if request.query("delete").is_some() => {
                let keys = elements(body, "Key");
                keys.iter()
                    .for_each(|key| drop(self.objects.remove(&format!("{path}/{key}"))));
                let deleted: String = keys
                    .iter()
                    .map(|key| format!("<Deleted><Key>{key}</Key></Deleted>"))
                    .collect();
                Answer::new(200, format!("<DeleteResult>{deleted}</DeleteResult>"))
            }
            ("POST", None) => {
                let id = format!("upload{}", self.requests.len());
                self.uploads.insert(id.clone(), BTreeMap::new());
                Answer::new(200, format!("<Result><UploadId>{id}</UploadId></Result>"))
            }
            ("PUT", Some(id)) if self.uploads.contains_key(&id) => {
                let number = request.query("partNumber").unwrap().parse().unwrap();
                self.uploads
                    .entry(id)
                    .or_default()
                    .insert(number, body.clone());
                Answer::new(200, "").with("ETag", tag(body))
            }
            ("POST", Some(id)) if self.uploads.contains_key(&id) => {
                let parts = self.uploads.remove(&id).unwrap();
                let named = elements(body, "PartNumber")
                    .into_iter()
                    .map(|number| &*parts[&number.parse().unwrap()]);
                self.objects
                    .insert(path.clone(), named.collect::<Vec<_>>().concat().into());
                Answer::new(
                    200,
                    format!("<Result><ETag>{}</ETag></Result>", tag(&self.objects[path])),
                )
            }
            ("PUT", None) if !self.meets_conditions(request) => {
                Answer::error(412, "PreconditionFailed")
            }
            ("PUT", None) => {
                self.objects.insert(path.clone(), body[..].into());
                Answer::new(200, "").with("ETag", tag(body))
            }
            ("DELETE", Some(id)) if self.uploads.remove(&id).is_some() => Answer::new(204, ""),
            ("DELETE", None) if self.objects.remove(path).is_some() => Answer::new(204, ""),
            _ => Answer::error(404, "NoSuchKey"),
        }
    }

    fn meets_conditions(&self, request: &Request) -> bool {
        let current = self.objects.get(&request.path).map(|bytes| tag(bytes));
        request
            .headers
            .iter()
            .all(|(name, wanted)| match (&**name, &**wanted) {
                ("if-none-match", _) | ("x-goog-if-generation-match", "0") => current.is_none(),
                ("if-match" | "x-goog-if-generation-match", _) => current.as_ref() == Some(wanted),
                _ => true,
            })
    }

    fn get(&self, request: &Request) -> Answer {
        let Some(bytes) = self.objects.get(&request.path) else {
            return Answer::error(404, "NoSuchKey");
        };
        let answer = match request.range() {
            _ if request
                .headers
                .get("if-match")
                .is_some_and(|wanted| *wanted != tag(bytes)) =>
            {
                return Answer::error(412, "PreconditionFailed");
            }
            Some(range) if range.start >= bytes.len() => return Answer::error(416, "InvalidRange"),
            Some(Range { start, end }) => {
                let end = end.min(bytes.len());
                let stated = format!("bytes {start}-{}/{}", end - 1, bytes.len());
                Answer::new(206, &bytes[start..end]).with("Content-Range", stated)
            }
            None => Answer::new(200, &bytes[..]),
        };
        let answer = answer
            .with("ETag", tag(bytes))
            .with("x-goog-generation", tag(bytes));
        answer.with("Last-Modified", "Wed, 01 May 2024 08:00:00 GMT")
    }

    fn list(&self, request: &Request) -> Answer {
        let prefix = request.query("prefix").unwrap_or_default();
        let mut entries = Vec::new();
        for (path, bytes) in &self.objects {
            let key = path
                .strip_prefix(&format!("{}/", request.path))
                .filter(|key| key.starts_with(&prefix));
            let Some(key) = key else { continue };
            entries.push(
                match request
                    .query("delimiter")
                    .and(key[prefix.len()..].find('/'))
                {
                    Some(at) => format!(
                        "<CommonPrefixes><Prefix>{}</Prefix></CommonPrefixes>",
                        &key[..=prefix.len() + at]
                    ),
                    None => format!(
                        "<Contents><Key>{key}</Key><Size>{}</Size><ETag>{}</ETag>\
                     <LastModified>2024-05-01T08:00:00Z</LastModified></Contents>",
                        bytes.len(),
                        tag(bytes)
                    ),
                },
            );
        }
        entries.dedup();
        let number = |name, default| {
            request
                .query(name)
                .map_or(default, |text| text.parse().unwrap())
        };
        let start = number("continuation-token", 0);
        let end = entries.len().min(start + number("max-keys", PAGE));
        let next = format!("<NextContinuationToken>{end}</NextContinuationToken>");
        let (page, next) = (
            entries[start..end].concat(),
            if end < entries.len() { &*next } else { "" },
        );
        Answer::new(
            200,
            format!("<ListBucketResult>{page}{next}</ListBucketResult>"),
        )
    }
}
