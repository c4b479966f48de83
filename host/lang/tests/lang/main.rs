//! The language as the engine sees it.

mod assets;
mod blocks;
mod driver;
mod expressions;
mod formatting;
mod imports;
mod limits;
mod marks;
mod modules;
mod omitted;
mod properties;
mod reference;
mod runaways;
mod samples;
mod variables;
