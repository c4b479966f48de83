//! A random stack, and random edits to it.

use std::fmt::Write;

use cofferdam_model::Scope;
use fastrand::Rng;

const NAMES: [char; 6] = ['A', 'B', 'C', 'D', 'E', 'F'];

/// A block refers only to those before it, and edits may reorder them, which turns edges around.
#[derive(Default)]
pub struct Sketch {
    pub blocks: Vec<Block>,
    /// Makes names that were never used before.
    renames: u32,
}

#[derive(Default)]
pub struct Block {
    pub name: char,
    pub keys: Keys,
    /// `None` for a generated name. Earlier numbers come back, as when a change is undone.
    pub naming: Option<u32>,
    pub fixed: Input,
    pub loose: Input,
    pub note: u8,
    after: Vec<char>,
    pub prevent_destroy: bool,
    pub retain: bool,
    create_before_destroy: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Keys {
    #[default]
    Single,
    Count(u8),
    /// One instance, keyed by the id of a single block, and so deferred while that is unknown.
    IdOf(char),
}

/// A list of a number and the ids of every instance of some blocks.
#[derive(Default)]
pub struct Input {
    pub version: u8,
    pub sources: Vec<char>,
}

impl Block {
    /// Things of every other name have no room for a marker.
    pub fn address_of(name: char) -> String {
        format!("{}.{name}", if name as u8 % 2 == 1 { "t_thing" } else { "t_plain" })
    }

    fn mutate(&mut self, earlier: &[char], fresh_name: u32, dice: &mut Rng) {
        let mut some = || earlier.iter().copied().filter(|_| dice.u8(..3) == 0).collect::<Vec<_>>();
        let (sources, dice) = (some(), dice);
        match dice.u8(..16) {
            0..3 => self.fixed.version = dice.u8(..3),
            3 => self.loose.version = dice.u8(..3),
            4 => self.note = dice.u8(..3),
            5..7 => self.fixed.sources = sources,
            7..9 => self.loose.sources = sources,
            9 => self.after = sources,
            10..12 => self.naming = [None, Some(0), Some(1), Some(fresh_name)][dice.usize(..4)],
            12 => self.keys = [Keys::Single, Keys::Count(dice.u8(..3))][dice.usize(..2)],
            13 => self.keys = dice.choice(earlier).map_or(Keys::Single, |name| Keys::IdOf(*name)),
            14 => self.create_before_destroy = [None, Some(false), Some(true)][dice.usize(..3)],
            _ => {
                (self.prevent_destroy, self.retain) =
                    [(false, false), (true, false), (false, true)][dice.usize(..3)]
            }
        }
        // A retained thing keeps its name for ever, so its successors cannot want it back.
        if self.retain {
            self.naming = None;
        }
    }
}

impl Sketch {
    pub fn draw(dice: &mut Rng) -> Self {
        let mut sketch = Sketch::default();
        (0..dice.u8(2..6)).for_each(|_| sketch.add(dice));
        sketch
    }

    pub fn edit(&mut self, dice: &mut Rng) {
        for _ in 0..dice.u8(..4) {
            let (one, other) = (dice.usize(..self.blocks.len()), dice.usize(..self.blocks.len()));
            match dice.u8(..10) {
                0 => self.add(dice),
                1 if self.blocks.len() > 1 => drop(self.blocks.remove(one)),
                2 => self.blocks.swap(one, other),
                _ => self.mutate(one, dice),
            }
        }
        self.drop_forward_references();
    }

    fn add(&mut self, dice: &mut Rng) {
        let free: Vec<_> = NAMES.into_iter().filter(|name| self.block(*name).is_none()).collect();
        let Some(name) = dice.choice(free) else { return };
        self.blocks.push(Block { name, ..Block::default() });
        (0..5).for_each(|_| self.mutate(self.blocks.len() - 1, dice));
        self.drop_forward_references();
    }

    fn mutate(&mut self, position: usize, dice: &mut Rng) {
        let earlier: Vec<char> = self.blocks[..position].iter().map(|block| block.name).collect();
        self.renames += 1;
        self.blocks[position].mutate(&earlier, self.renames + 1, dice);
    }

    fn drop_forward_references(&mut self) {
        let mut earlier: Vec<(char, Keys)> = Vec::new();
        for block in &mut self.blocks {
            for sources in [&mut block.fixed.sources, &mut block.loose.sources, &mut block.after] {
                sources.retain(|source| earlier.iter().any(|(name, _)| name == source));
            }
            if matches!(block.keys, Keys::IdOf(source) if !earlier.contains(&(source, Keys::Single))) {
                block.keys = Keys::Single;
            }
            earlier.push((block.name, block.keys));
        }
    }

    pub fn drop_options(&mut self) {
        for block in &mut self.blocks {
            (block.prevent_destroy, block.retain, block.create_before_destroy) = (false, false, None);
        }
    }

    pub fn block(&self, name: char) -> Option<&Block> {
        self.blocks.iter().find(|block| block.name == name)
    }

    pub fn any_scope(&self, dice: &mut Rng) -> Scope {
        Block::address_of(self.blocks[dice.usize(..self.blocks.len())].name).parse().unwrap()
    }

    pub fn text(&self) -> String {
        self.blocks.iter().map(|block| self.block_text(block)).collect()
    }

    fn block_text(&self, block: &Block) -> String {
        let address = Block::address_of(block.name);
        let mut text = format!("resource \"{}\" {{\n", address.replace('.', "\" \""));
        let mut set =
            |name: &str, value: Option<String>| value.map(|value| writeln!(text, "{name} = {value}"));
        let (repeat, repetition, key) = match block.keys {
            Keys::Single => ("", None, "0"),
            Keys::Count(count) => ("count", Some(count.to_string()), "${count.index}"),
            Keys::IdOf(source) => {
                ("for_each", Some(format!("toset([{}.id])", Block::address_of(source))), "${each.key}")
            }
        };
        set(repeat, repetition);
        set("name", block.naming.map(|number| format!("\"{}-{number}-{key}\"", block.name)));
        set("fixed", Some(self.input_text(&block.fixed)));
        set("loose", Some(self.input_text(&block.loose)));
        set("note", Some(block.note.to_string()));
        let after: Vec<_> = block.after.iter().copied().map(Block::address_of).collect();
        set("depends_on", (!after.is_empty()).then(|| format!("[{}]", after.join(", "))));
        let options = [
            ("prevent_destroy", block.prevent_destroy.then_some(true)),
            ("retain", block.retain.then_some(true)),
            ("create_before_destroy", block.create_before_destroy),
        ];
        let options: String =
            options.iter().filter_map(|(name, value)| Some(format!("{name} = {}\n", (*value)?))).collect();
        text + &if options.is_empty() { "}\n".into() } else { format!("lifecycle {{\n{options}}}\n}}\n") }
    }

    fn input_text(&self, input: &Input) -> String {
        let ids = input.sources.iter().map(|source| {
            match (self.block(*source).unwrap().keys, Block::address_of(*source)) {
                (Keys::Single, address) => format!(", [{address}.id]"),
                (_, address) => format!(", [for one in {address} : one.id]"),
            }
        });
        format!("[{}{}]", input.version, ids.collect::<String>())
    }
}
