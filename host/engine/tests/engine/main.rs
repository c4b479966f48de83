//! The engine against a model cloud and a journal in memory, with stacks written in HCL.

mod fakes;
mod scenarios;
mod simulation;
