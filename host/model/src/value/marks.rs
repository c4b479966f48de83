use super::{HAS_ORIGINS, HAS_SECRET, Path, PathStep, SECRET, Value};
use crate::{Fate, Origins};

/// What travels with data through every operation.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub secret: bool,
    pub origins: Origins,
}

impl Marks {
    pub fn union(parts: impl IntoIterator<Item = Marks>) -> Marks {
        let mut secret = false;
        let origins = Origins::union(parts.into_iter().map(|part| {
            secret |= part.secret;
            part.origins
        }));
        Marks { secret, origins }
    }
}

impl Value {
    /// The marks on this value itself, not those further in.
    pub fn marks(&self) -> Marks {
        Marks { secret: self.is_secret(), origins: self.origins.clone() }
    }

    /// The marks anywhere in this value. Walks the parts that have origins.
    pub fn deep_marks(&self) -> Marks {
        let mut found = Vec::new();
        self.gather_origins(&mut found);
        Marks { secret: self.contains_secret(), origins: Origins::union(found) }
    }

    fn gather_origins(&self, found: &mut Vec<Origins>) {
        if self.has_origins() {
            found.push(self.origins.clone());
            self.parts().for_each(|(_, part)| part.gather_origins(found));
        }
    }

    fn has_origins(&self) -> bool {
        self.summary.flags & HAS_ORIGINS != 0
    }

    pub fn is_secret(&self) -> bool {
        self.summary.flags & SECRET != 0
    }

    pub fn contains_secret(&self) -> bool {
        self.summary.flags & HAS_SECRET != 0
    }

    /// The fates of the origins anywhere in this value.
    pub fn fate(&self) -> Fate {
        self.summary.fate
    }

    /// Adds marks to those that it has.
    pub fn with_marks(self, marks: &Marks) -> Value {
        self.with_origins(&marks.origins).secret_if(marks.secret)
    }

    pub fn with_origins(mut self, origins: &Origins) -> Value {
        if !origins.is_empty() || origins.fate() != Fate::SETTLED {
            self.origins = self.origins.with(origins);
            self.summary.flags |= HAS_ORIGINS;
            self.summary.fate = self.summary.fate | origins.fate();
        }
        self
    }

    pub fn secret(self) -> Value {
        self.secret_if(true)
    }

    pub fn secret_if(mut self, secret: bool) -> Value {
        if secret {
            self.summary.flags |= SECRET | HAS_SECRET;
        }
        self
    }

    /// The bare data, at every depth.
    pub fn unmarked(&self) -> Value {
        if !self.has_origins() && !self.contains_secret() {
            return self.clone();
        }
        Value::from(self.data.clone()).map_parts(|_, part| part.unmarked())
    }

    /// The data and its secret marks, at every depth.
    pub fn without_origins(&self) -> Value {
        if !self.has_origins() {
            return self.clone();
        }
        Value::from(self.data.clone()).map_parts(|_, part| part.without_origins()).secret_if(self.is_secret())
    }

    /// Marks as secret each part that is secret at the same path in `model`.
    pub fn secret_like(&self, model: &Value) -> Value {
        if model.is_secret() || !model.contains_secret() {
            return self.clone().secret_if(model.is_secret());
        }
        self.map_parts(|step, part| {
            model.part(&step).map_or_else(|| part.clone(), |twin| part.secret_like(twin))
        })
    }

    /// The outermost secret parts.
    pub fn secret_paths(&self) -> Vec<Path> {
        self.find_paths(Value::contains_secret, Value::is_secret)
    }

    pub fn unknown_paths(&self) -> Vec<Path> {
        self.find_paths(Value::contains_unknown, Value::is_unknown)
    }

    /// Each part that has origins of its own. A path stops at a secret, whose keys are secret too.
    pub fn origin_paths(&self) -> Vec<(Path, Origins)> {
        fn gather(value: &Value, path: &mut Vec<PathStep>, found: &mut Vec<(Path, Origins)>) {
            let origins = if value.is_secret() { value.deep_marks().origins } else { value.origins.clone() };
            if !origins.is_empty() {
                found.push((Path(path.clone()), origins));
            }
            for (step, part) in value.parts().filter(|(_, part)| !value.is_secret() && part.has_origins()) {
                path.push(step);
                gather(part, path, found);
                path.pop();
            }
        }
        let mut found = Vec::new();
        if self.has_origins() {
            gather(self, &mut Vec::new(), &mut found);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_element_inherits_its_collections_marks() {
        let origins = Origins::scope("t.a".parse().unwrap(), Fate::PENDING);
        let map = Value::map([("k", Value::list(["v".into()]))]).secret().with_origins(&origins);
        let leaf = map.get("k").unwrap().at(0).unwrap();
        assert!(leaf.is_secret());
        assert_eq!(leaf.marks().origins, origins);
        assert!(Value::list([leaf]).fate().has(Fate::PENDING));
    }

    #[test]
    fn a_repeat_dropped_from_a_set_leaves_its_marks() {
        let set = Value::set([Value::from("a"), Value::from("a").secret()]);
        assert_eq!(set.items().len(), 1);
        assert!(set.is_secret());
    }

    #[test]
    fn origin_paths_do_not_reveal_the_keys_of_a_secret() {
        let origins = Origins::scope("t.a".parse().unwrap(), Fate::SETTLED);
        let hidden = Value::map([("key", Value::null().with_origins(&origins))]).secret();
        assert_eq!(Value::map([("body", hidden)]).origin_paths(), [(Path::key("body"), origins)]);
    }
}
