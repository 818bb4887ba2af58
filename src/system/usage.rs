//! What other processes use, with all their descendants.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// Finding descendants means reading every process of the machine, so it is done only this often.
const SEARCH_EVERY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Of every process that has been seen, including those that have ended since.
    pub cpu: Duration,
    /// Resident bytes. A page that processes share counts for each.
    pub memory: u64,
    pub open_files: Option<u64>,
}

pub struct ProcessTree {
    system: System,
    members: Vec<Pid>,
    /// When descendants were last looked for, and of which roots.
    searched: Option<(Instant, Vec<u32>)>,
    /// The latest reading of each member, in milliseconds.
    cpu_of: HashMap<Pid, u64>,
    cpu: Duration,
}

impl ProcessTree {
    pub fn new() -> Result<Self, sysinfo::Error> {
        let (members, searched, cpu_of, cpu) = Default::default();
        Ok(Self { system: System::new()?, members, searched, cpu_of, cpu })
    }

    /// The sum over `roots` and their descendants, or `None` if none of them is running.
    pub fn usage(&mut self, roots: &[u32]) -> Option<Usage> {
        let is_fresh = |(at, of): &(Instant, Vec<u32>)| at.elapsed() < SEARCH_EVERY && of == roots;
        if !self.searched.as_ref().is_some_and(is_fresh) {
            self.search(roots);
        }
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        let members = ProcessesToUpdate::Some(&self.members);
        let _ = self.system.refresh_processes_specifics(members, true, wanted);
        let found = self.members.iter().filter_map(|pid| self.system.process(*pid));
        let running: Vec<_> = found.filter(|one| one.status() != ProcessStatus::Zombie).collect();
        let readings = running.iter().map(|one| (one.pid(), one.accumulated_cpu_time())).collect();
        let before = std::mem::replace(&mut self.cpu_of, readings);
        for (pid, now) in &self.cpu_of {
            self.cpu += Duration::from_millis(now.saturating_sub(*before.get(pid).unwrap_or(&0)));
        }
        (!running.is_empty()).then(|| Usage {
            cpu: self.cpu,
            memory: running.iter().copied().map(Process::memory).sum(),
            open_files: running.iter().map(|one| one.open_files().map(|n| n as u64)).sum(),
        })
    }

    fn search(&mut self, roots: &[u32]) {
        let parents_only = ProcessRefreshKind::nothing().without_tasks();
        let _ = self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, parents_only);
        let mut children = HashMap::<_, Vec<_>>::new();
        for (pid, process) in self.system.processes() {
            children.entry(process.parent()).or_default().push(*pid);
        }
        // `--pid` may name the shell that started us, and the generator is not the target.
        let ours = Pid::from_u32(std::process::id());
        let mut pending: Vec<_> = roots.iter().copied().map(Pid::from_u32).collect();
        self.members.clear();
        while let Some(pid) = pending.pop() {
            let found = children.remove(&Some(pid)).unwrap_or_default();
            pending.extend(found.into_iter().filter(|child| *child != ours));
            self.members.push(pid);
        }
        self.members.sort();
        self.members.dedup();
        self.searched = Some((Instant::now(), roots.to_vec()));
    }
}
