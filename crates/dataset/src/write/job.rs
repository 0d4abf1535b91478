//! One write to a folder, from its tasks to its commit.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lath::{Crew, Error, Result, Schema};
use serde::{Deserialize, Serialize};

use super::{Receipt, TaskWriter, WriteOptions};
use crate::manifest::{Manifest, Part, staged, tag_of};
use crate::storage::{Store, Upload, as_folder};
use crate::{Format, Location, Survey, versioned};

/// All that a task needs to know of its job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub tag: String,
    /// The number in the names of task 0's parts.
    first: u64,
    /// How many tasks there are, if that is known.
    tasks: Option<usize>,
    progress: Progress,
    /// For an append: the types that the folder has, if the new rows could conflict with them.
    #[serde(default)]
    pub existing: Option<Arc<Survey>>,
}

/// How far the write had come when the job began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Progress {
    New,
    Resumed,
    Committed,
}

impl Ticket {
    pub fn starting(tag: String, first: u64, tasks: Option<usize>) -> Ticket {
        Ticket {
            tag,
            first,
            tasks,
            progress: Progress::New,
            existing: None,
        }
    }

    /// `None` if no write has been begun.
    pub fn resuming(
        manifest: &Manifest,
        fingerprint: &str,
        tasks: Option<usize>,
    ) -> Result<Option<Ticket>> {
        let Some(tag) = manifest.tags.last().cloned() else {
            return Ok(None);
        };
        let (last, first, progress) = match &manifest.unfinished {
            Some(unfinished) => (
                Some(&*unfinished.fingerprint),
                unfinished.first,
                Progress::Resumed,
            ),
            None => (manifest.fingerprint.as_deref(), 0, Progress::Committed),
        };
        if last != Some(fingerprint) {
            return Err(error!(
                Usage,
                "the inputs or options are not those of its last write, so that cannot be resumed"
            ));
        }
        Ok(Some(Ticket {
            tag,
            first,
            tasks,
            progress,
            existing: None,
        }))
    }
}

/// A write that has [begun](WriteOptions::begin). Its tasks may run in any order, on any thread or machine, and more
/// than once. A folder takes one job at a time: one that begins makes the commit of any earlier one fail.
#[derive(Clone)]
pub struct Job {
    pub(super) options: WriteOptions,
    pub(super) store: Arc<dyn Store>,
    pub(super) folder: String,
    pub(super) ticket: Ticket,
    output: Location,
    suffix: String,
}

impl Job {
    pub(super) fn new(options: &WriteOptions, output: &Location, ticket: Ticket) -> Result<Job> {
        if !ticket.tag.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(
                error!(Corrupt, "{:?} is not the tag of a write", ticket.tag).in_file(output),
            );
        }
        let (store, folder) = (output.store()?.clone(), as_folder(&output.whole_path()?.0));
        Ok(Job {
            options: options.clone(),
            store,
            folder,
            ticket,
            output: output.clone(),
            suffix: options.suffix()?,
        })
    }

    /// Text with which another process can [`join`](WriteOptions::join) the job. It holds no secret.
    pub fn ticket(&self) -> String {
        versioned::print(&self.ticket)
    }

    /// Runs the task of each input that is not yet finished, several at a time, and commits. `work` is given the
    /// input's position, and writes rows of `schema`. After an error, the tasks that finished are kept for a resume.
    ///
    /// A job that was begun with no inputs has nothing to run, which is an error. Give it its rows through
    /// [`writer`](Job::writer), and [`commit`](Job::commit).
    pub fn run(
        &self,
        schema: &Schema,
        work: impl Fn(usize, &mut TaskWriter) -> Result<()> + Sync,
    ) -> Result<Vec<Part>> {
        let Some(tasks) = self.ticket.tasks else {
            let message = "the write was begun with no inputs, so there is no task to run; nothing is committed";
            return Err(error!(Usage, "{message}").in_file(&self.folder));
        };
        let threads = Crew::new(self.options.threads).threads();
        let (workers, next) = (threads.min(tasks).max(1), AtomicUsize::new(0));
        let shared = Job {
            options: self.options.clone().threads(threads.div_ceil(workers)),
            ..self.clone()
        };
        let run_task = |task: usize| match shared.finished(task)? {
            Some(receipt) => Ok(receipt),
            None => shared
                .writer(task, schema)
                .and_then(|mut writer| work(task, &mut writer).and_then(|()| writer.finish())),
        };
        let worker = || -> Result<Vec<Receipt>> {
            let own = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&task| task < tasks);
            own.map(run_task)
                .collect::<Result<_>>()
                .inspect_err(|_| next.store(tasks, Ordering::Relaxed))
        };
        // Tasks wait on storage and borrow from the caller, so they get threads of their own and not the pool's.
        let receipts = std::thread::scope(|scope| {
            let others: Vec<_> = (1..workers).map(|_| scope.spawn(worker)).collect();
            let joined = others.into_iter().map(|other| {
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            std::iter::once(worker())
                .chain(joined)
                .collect::<Result<Vec<_>>>()
        });
        let receipts = receipts.map_err(|error| self.give_way_if_overtaken(error))?;
        self.commit(receipts.into_iter().flatten())
    }

    /// The receipt of `task`, if the job is resumed and the task's parts are all there. It can then be skipped.
    pub fn finished(&self, task: usize) -> Result<Option<Receipt>> {
        let text = match self.ticket.progress {
            Progress::New => None,
            Progress::Resumed => self.store.get(&self.receipt_path(task))?,
            Progress::Committed => {
                return Ok(Some(Receipt {
                    tag: self.ticket.tag.clone(),
                    task,
                    parts: Vec::new(),
                    outline: None,
                }));
            }
        };
        let Some(receipt) = text.and_then(|text| text.parse::<Receipt>().ok()) else {
            return Ok(None);
        };
        let is_there = |name: &str, size: u64| -> Result<bool> {
            let found = self.store.stat(&self.path(name))?;
            Ok(found.is_some_and(|found| found.size == size))
        };
        for Part { name, size, .. } in &receipt.parts {
            let is_staged = self.store.renaming().is_some() && is_there(&staged(name), *size)?;
            if !is_staged && !is_there(name, *size)? {
                return Ok(None);
            }
        }
        Ok(Some(receipt))
    }

    /// Starts the parts of `task`, for batches of `schema`. A retry replaces the parts of the attempt before it.
    pub fn writer(&self, task: usize, schema: &Schema) -> Result<TaskWriter> {
        if self.ticket.progress == Progress::Committed {
            return Err(error!(
                Usage,
                "the write that is resumed is complete; skip the tasks that are finished"
            ));
        }
        if let Some(tasks) = self.ticket.tasks.filter(|&tasks| task >= tasks) {
            return Err(error!(
                Usage,
                "there is no task {task}; the job has {tasks}, counted from 0"
            ));
        }
        TaskWriter::new(self.clone(), task, schema)
    }

    /// Makes the parts of these receipts the folder's data, or adds them to it, in one step. Then it deletes the parts
    /// that they replace, and whatever retries and unfinished writes have left. Returns this write's parts, in order.
    ///
    /// Tasks whose Parquet parts could not be read together are refused.
    pub fn commit(&self, receipts: impl IntoIterator<Item = Receipt>) -> Result<Vec<Part>> {
        let receipts: Vec<Receipt> = receipts.into_iter().collect();
        let commit = || {
            let (manifest, ()) = Manifest::update(&*self.store, &self.folder, |manifest| {
                self.record(manifest, &receipts)
            })?;
            self.own_parts(&manifest, &receipts)
        };
        commit().map_err(|error| self.give_way_if_overtaken(error).in_file(&self.folder))
    }

    /// Puts the parts in place and enters them in `manifest`, unless that has been done.
    fn record(&self, manifest: &mut Manifest, receipts: &[Receipt]) -> Result<()> {
        if manifest.is_committed(&self.ticket.tag) {
            return manifest.damaged_write().filter(|&tag| {
                // A repeated commit answers for its own parts, and a resumed one for the whole folder.
                tag == self.ticket.tag || self.ticket.progress == Progress::Committed
            }).map_or(Ok(()), |tag| {
                Err(error!(
                    Usage,
                    "the write was complete, but a file named part-*-{tag} has since gone or changed; overwrite"
                ))
            });
        }
        if manifest.unfinished_tag() != Some(&self.ticket.tag) {
            return Err(overtaken());
        }
        let (accepted, tasks) = self.accepted(receipts, &manifest.files)?;
        super::agreement::check(&accepted, &|part| {
            let hidden = staged(part);
            let name = if manifest.files.contains_key(&hidden) {
                &hidden
            } else {
                part
            };
            self.output.with_path(self.path(name)).file()?.reader()
        })?;
        let parts = accepted.iter().flat_map(|receipt| &receipt.parts);
        let mut parts: Vec<Part> = parts.cloned().collect();
        let replaces = manifest
            .unfinished
            .as_ref()
            .is_some_and(|write| write.replaces);
        // A part with no rows is needed only to keep the columns of a folder that has no other.
        if parts.iter().any(|part| part.rows > 0) || !(replaces || manifest.parts.is_empty()) {
            parts.retain(|part| part.rows > 0);
        }
        if let Some(store) = self.store.renaming() {
            for part in &parts {
                let hidden = staged(&part.name);
                if manifest.files.get(&hidden) == Some(&part.size) {
                    store.rename(&self.path(&hidden), &self.path(&part.name))?;
                }
            }
        }
        manifest.commit(&parts, self.number(tasks));
        Ok(())
    }

    /// If another write has begun, deletes what this one has left, and gives that as the cause of a failure to use the
    /// folder. The other write may have deleted files under its hands.
    fn give_way_if_overtaken(&self, error: Error) -> Error {
        let tag = &*self.ticket.tag;
        let is_overtaken = Manifest::load(&*self.store, &self.folder).is_ok_and(|manifest| {
            manifest.is_some_and(|now| now.unfinished_tag() != Some(tag) && !now.is_committed(tag))
        });
        if !is_overtaken {
            return error;
        }
        // Any update clears away abandoned files. If this one fails, the next write's does it.
        let _ = Manifest::update(&*self.store, &self.folder, |_| Ok(()));
        overtaken().in_file(&self.folder)
    }

    /// This write's parts. The manifest has no counts of rows, so one that no receipt gives comes from the file.
    fn own_parts(&self, manifest: &Manifest, receipts: &[Receipt]) -> Result<Vec<Part>> {
        let reported = receipts.iter().flat_map(|receipt| &receipt.parts);
        let counts: HashMap<_, _> = reported
            .map(|part| ((&part.name, part.size), part.rows))
            .collect();
        let own = manifest
            .parts
            .iter()
            .filter(|part| tag_of(&part.name) == Some(&self.ticket.tag));
        own.map(|part| {
            let rows = match counts.get(&(&part.name, part.size)) {
                Some(&rows) => rows,
                None => self.count_rows(&part.name)?,
            };
            Ok(Part {
                name: part.name.clone(),
                rows,
                size: part.size,
            })
        })
        .collect()
    }

    fn count_rows(&self, part: &str) -> Result<u64> {
        let file = self.output.with_path(self.path(part)).file()?;
        Ok(match file.format() {
            Format::Parquet => file.reader()?.num_rows(),
            Format::JsonLines => {
                let no_keys = lath_json::ReadOptions::new().select([""; 0]);
                no_keys
                    .threads(self.options.threads)
                    .infer(&file.lines())?
                    .rows()
            }
        })
    }

    /// The receipt of each task in order, checked against the folder's files, and the number after the last task's.
    fn accepted<'a>(
        &self,
        receipts: &'a [Receipt],
        sizes: &BTreeMap<String, u64>,
    ) -> Result<(Vec<&'a Receipt>, usize)> {
        let is_there = |part: &Part| {
            [&staged(&part.name), &part.name]
                .iter()
                .any(|&name| sizes.get(name) == Some(&part.size))
        };
        let mut tasks: BTreeMap<usize, _> = (0..self.ticket.tasks.unwrap_or(0))
            .map(|task| (task, None))
            .collect();
        for receipt @ Receipt {
            tag, task, parts, ..
        } in receipts
        {
            if *tag != self.ticket.tag {
                return Err(error!(
                    Usage,
                    "the receipt of task {task} belongs to another write"
                ));
            }
            let slot = tasks.entry(*task).or_default();
            if parts.iter().all(is_there) {
                *slot = Some(receipt);
            }
        }
        let end = tasks
            .last_key_value()
            .map_or(0, |(last, _)| last.saturating_add(1));
        let lacking = |task| {
            error!(
                Usage,
                "task {task} has no receipt, or its parts are missing or have changed"
            )
        };
        let accepted = tasks
            .into_iter()
            .map(|(task, receipt)| receipt.ok_or_else(|| lacking(task)));
        Ok((accepted.collect::<Result<_>>()?, end))
    }

    fn number(&self, task: usize) -> u64 {
        self.ticket.first.saturating_add(task as u64)
    }

    fn path(&self, name: &str) -> String {
        [&self.folder, name].concat()
    }

    /// Starts a part. Where the commit can rename it, it is hidden until then, so that no other program reads it.
    pub(super) fn create_part(&self, name: &str) -> Result<Box<dyn Upload>> {
        match self.store.renaming() {
            Some(_) => self.store.create(&self.path(&staged(name))),
            None => self.store.create(&self.path(name)),
        }
    }

    pub(super) fn part_name(&self, task: usize, nth: usize) -> String {
        format!(
            "part-{}-{}-{}{}",
            sortable(self.number(task)),
            sortable(nth as u64),
            self.ticket.tag,
            self.suffix
        )
    }

    pub(super) fn receipt_path(&self, task: usize) -> String {
        format!(
            "{}.part-{}-{}.done",
            self.folder,
            sortable(self.number(task)),
            self.ticket.tag
        )
    }
}

/// Five digits. A longer number gets an `x` for each further digit, so that names still sort as their numbers do.
fn sortable(number: u64) -> String {
    let digits = format!("{number:05}");
    "x".repeat(digits.len() - 5) + &digits
}

fn overtaken() -> Error {
    error!(
        Usage,
        "another write has begun in the folder, so this one cannot be committed"
    )
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("folder", &self.folder)
            .field("ticket", &self.ticket)
            .finish_non_exhaustive()
    }
}
