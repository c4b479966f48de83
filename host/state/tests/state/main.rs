//! Drives the local store through its public interface, on real files.

mod damage;
mod fixture;
mod journal;
mod locking;
mod sealing;
