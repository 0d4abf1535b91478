//! `ArrowArrayStream`: an iterator behind C callbacks, in both directions.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::Arc;

use lath::{ErrorKind, Result};

use super::{Array, ArrowArray, ArrowSchema, c_string, without_panic};
use crate::node::Node;

// These numbers are the same on every system.
const EIO: c_int = 5;
const ENOMEM: c_int = 12;
const EINVAL: c_int = 22;

/// The C struct that gives batches one by one. Dropping it releases it.
#[repr(C)]
#[derive(Debug)]
pub struct ArrowArrayStream {
    get_schema: Option<unsafe extern "C" fn(*mut ArrowArrayStream, *mut ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut ArrowArrayStream, *mut ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut ArrowArrayStream) -> *const c_char>,
    pub(super) release: Option<unsafe extern "C" fn(*mut ArrowArrayStream)>,
    private_data: *mut c_void,
}

struct Producer {
    root: Arc<Node>,
    arrays: Box<dyn Iterator<Item = Result<Array>> + Send>,
    /// Once set, it is the answer to every call, so that a failed stream never looks finished.
    failure: Option<(c_int, CString)>,
}

impl Producer {
    /// # Safety
    /// `stream` was made by [`ArrowArrayStream::new`], is live, and is used by one thread at a time.
    unsafe fn of<'a>(stream: *mut ArrowArrayStream) -> &'a mut Producer {
        // SAFETY: by the contract.
        unsafe { &mut *(*stream).private_data.cast() }
    }

    fn next(&mut self) -> Result<ArrowArray, c_int> {
        if let Some((code, _)) = self.failure {
            return Err(code);
        }
        let (code, message) = match without_panic(|| self.arrays.next().transpose()) {
            Ok(Ok(array)) => return Ok(array.map(ArrowArray::from).unwrap_or_default()),
            Ok(Err(error)) if error.kind() == ErrorKind::Io => (EIO, error.to_string()),
            Ok(Err(error)) if error.kind() == ErrorKind::Limit => (ENOMEM, error.to_string()),
            Ok(Err(error)) => (EINVAL, error.to_string()),
            Err(panic) => (EIO, panic),
        };
        self.failure = Some((code, c_string(&message)));
        Err(code)
    }
}

unsafe extern "C" fn get_schema(stream: *mut ArrowArrayStream, out: *mut ArrowSchema) -> c_int {
    // SAFETY: the consumer passes this callback's stream, and room for a struct.
    unsafe { out.write(ArrowSchema::of(&Producer::of(stream).root)) };
    0
}

unsafe extern "C" fn get_next(stream: *mut ArrowArrayStream, out: *mut ArrowArray) -> c_int {
    // SAFETY: as above.
    unsafe {
        Producer::of(stream)
            .next()
            .map(|array| out.write(array))
            .err()
            .unwrap_or(0)
    }
}

unsafe extern "C" fn get_last_error(stream: *mut ArrowArrayStream) -> *const c_char {
    // SAFETY: as above.
    unsafe { Producer::of(stream) }
        .failure
        .as_ref()
        .map_or(std::ptr::null(), |(_, message)| message.as_ptr())
}

unsafe extern "C" fn release(stream: *mut ArrowArrayStream) {
    // SAFETY: as above, and this runs once.
    let producer = unsafe {
        (*stream).release = None;
        Box::from_raw((*stream).private_data.cast::<Producer>())
    };
    // There is no way to report a panic here, and the hook has printed it.
    let _ = without_panic(|| drop(producer));
}

impl ArrowArrayStream {
    pub(crate) fn new(
        root: Arc<Node>,
        arrays: Box<dyn Iterator<Item = Result<Array>> + Send>,
    ) -> ArrowArrayStream {
        ArrowArrayStream {
            get_schema: Some(get_schema),
            get_next: Some(get_next),
            get_last_error: Some(get_last_error),
            release: Some(release),
            private_data: Box::into_raw(Box::new(Producer {
                root,
                arrays,
                failure: None,
            }))
            .cast(),
        }
    }

    pub(crate) fn schema(&mut self) -> Result<ArrowSchema> {
        self.call(self.get_schema)
    }

    pub(crate) fn next_array(&mut self) -> Result<Option<ArrowArray>> {
        Ok(Some(self.call(self.get_next)?).filter(|array| array.release.is_some()))
    }

    fn call<T: Default>(
        &mut self,
        callback: Option<unsafe extern "C" fn(*mut Self, *mut T) -> c_int>,
    ) -> Result<T> {
        let callback = callback.filter(|_| self.release.is_some());
        let callback =
            callback.ok_or_else(|| error!(Usage, "the Arrow stream has been released"))?;
        // After a failure the struct holds nothing that may be released.
        let mut out = std::mem::ManuallyDrop::new(T::default());
        // SAFETY: the stream is live, and its message is null or text that stays until the next call.
        let (code, message) = unsafe {
            let code = callback(self, &mut *out);
            if code == 0 {
                return Ok(std::mem::take(&mut *out));
            }
            let message = self
                .get_last_error
                .map(|get| get(self))
                .filter(|message| !message.is_null());
            (
                code,
                message.map(|message| CStr::from_ptr(message).to_string_lossy().into_owned()),
            )
        };
        let message = message.unwrap_or_else(|| format!("error {code}"));
        let kind = if code == EINVAL {
            ErrorKind::Value
        } else {
            ErrorKind::Io
        };
        Err(lath::Error::new(
            kind,
            format!("the Arrow stream failed: {message}"),
        ))
    }
}
