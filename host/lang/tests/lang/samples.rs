//! Expressions to try: an example of each function, and others drawn from a grammar by a seed.

/// The files that the expressions read.
pub const FILES: &[(&str, &str)] = &[
    ("note.txt", "hi\r\n"),
    ("greeting.tftpl", "Hi ${name}"),
    ("site/index.html", ""),
    ("site/style.css", ""),
    ("site/docs/about.html", ""),
    (
        "list.tftpl",
        "%{ for x in items ~}\n- ${templatefile(\"greeting.tftpl\", { name = x })} \\n \"$${x}\"\n%{ endfor ~}\n",
    ),
    ("self.tftpl", "a${templatefile(\"self.tftpl\", {})}"),
    ("broken.tftpl", "one\ntwo ${1 + name}\n"),
    ("windows.tftpl", "\u{feff}a\r\n${1}"),
];

/// A heading for each family, then a signature, a summary and an example for each function.
pub const REFERENCE: &str = include_str!("functions.txt");
pub const SEPARATOR: &str = "  ==>  ";

pub fn examples() -> impl Iterator<Item = &'static str> {
    REFERENCE.lines().filter_map(|line| line.split(SEPARATOR).nth(2))
}

/// Each symbol with its literals and its compound forms, both separated by ` ¦ `. `§X` stands for an X:
/// a string, number, whole number, bool, list of strings, list of numbers, object, time, prefix or anything.
const GRAMMAR: &[(char, &str, &str)] = &[
    (
        'S',
        r#""" ¦ "a" ¦ "b" ¦ "Dry dock" ¦ " a,b,,c " ¦ "12" ¦ "true" ¦ "été ß" ¦ "a\nb\n" ¦ "<a&b>\t\"\\" ¦ "👍🏽/x""#,
        r#"upper(§S) ¦ lower(§S) ¦ title(§S) ¦ strrev(§S) ¦ chomp(§S) ¦ trimspace(§S) ¦ trim(§S, §S) ¦ trimprefix(§S, §S)
        ¦ trimsuffix(§S, §S) ¦ substr(§S, §I, §I) ¦ replace(§S, §S, §S) ¦ replace(§S, "/([a-c])/", "<$1>") ¦ join(§S, §L)
        ¦ "${§S}-${§N}" ¦ "%{if §B}${§S}%{else}b%{endif}" ¦ "%{for x in §L}${x};%{endfor}" ¦ (§B ? §S : §S) ¦ (§B ? §N : §S)
        ¦ format("%s|%5.1f|%-4d|%q", §S, §N, §I, §S) ¦ format("%v", §A) ¦ jsonencode(§A) ¦ yamlencode(§A) ¦ md5(§S)
        ¦ base64encode(§S) ¦ urlencode(§S) ¦ urldecode(§S) ¦ element(§L, §I) ¦ §L[§I] ¦ coalesce(§S, §S) ¦ tostring(§N)
        ¦ try(§L[§I], §S) ¦ dirname(§S) ¦ basename(§S) ¦ uuidv5("url", §S) ¦ formatdate("EEE D MMM YY H:mm:ssaa ZZZ", §T)
        ¦ cidrhost(§P, §I) ¦ templatefile("greeting.tftpl", { name = §S }) ¦ textencodebase64(§S, "UTF-16BE")"#,
    ),
    (
        'N',
        "0 ¦ 1 ¦ 2.5 ¦ -0.25 ¦ 17 ¦ 1000",
        r#"§I ¦ (§N + §N) ¦ (§N - §N) ¦ (§N / 4) ¦ (§N * 3) ¦ abs(§N) ¦ max(§N, §N) ¦ min(§M...) ¦ sum(§M) ¦ (§B ? §N : §N)
        ¦ lookup(§O, §S, §N) ¦ §O[§S] ¦ tonumber(§S) ¦ try(tonumber(§S), §N) ¦ coalesce(null, §N)"#,
    ),
    (
        'I',
        "0 ¦ 1 ¦ 2 ¦ 3 ¦ -1",
        "length(§S) ¦ length(§L) ¦ length(§O) ¦ ceil(§N) ¦ floor(§N) ¦ (§I % 3) ¦ signum(§I) ¦ index(§L, §S) ¦ timecmp(§T, §T)",
    ),
    (
        'B',
        "true ¦ false",
        "!§B ¦ (§B && true) ¦ (§B || false) ¦ (§N < §N) ¦ (§N >= §N) ¦ (§S == §S) ¦ (§S != §N) ¦ can(§A) ¦ contains(§L, §S)
        ¦ startswith(§S, §S) ¦ endswith(§S, §S) ¦ strcontains(§S, §S) ¦ alltrue([§B, §B]) ¦ anytrue([§B, §B]) ¦ tobool(§S)
        ¦ cidrcontains(§P, §P)",
    ),
    (
        'L',
        r#"["a"] ¦ ["b", "a", "b"] ¦ ["", "12"]"#,
        r#"[§S, §S] ¦ split(§S, §S) ¦ concat(§L, §L) ¦ reverse(§L) ¦ sort(§L) ¦ distinct(§L) ¦ compact(§L) ¦ keys(§O)
        ¦ slice(§L, §I, §I) ¦ flatten([§L, [§S, §L]]) ¦ [for x in §L : upper(x) if x != §S] ¦ tolist(toset(§L))
        ¦ sort(setunion(§L, §L)) ¦ sort(setsubtract(§L, §L)) ¦ sort(setintersection(§L, §L)) ¦ formatlist("%s=%v", §L, §N)
        ¦ regexall("[a-z]+", §S) ¦ coalescelist(§L, §L) ¦ matchkeys(§L, §L, §L) ¦ cidrsubnets(§P, 2, §I, 3) ¦ (§B ? §L : §L)"#,
    ),
    ('M', "[1] ¦ [3, 1, 2.5]", "[§N, §N] ¦ range(§I % 5) ¦ values(§O) ¦ [for i, x in §L : i + length(x)] ¦ [{ n = §N }][*].n"),
    (
        'O',
        "{} ¦ { a = 1 } ¦ { b = 2, a = 0.5 }",
        "{ (§S) = §N } ¦ merge(§O, §O) ¦ zipmap(§L, §M) ¦ { for i, x in §L : x => i } ¦ tomap(§O)
        ¦ { for k, v in §O : k => v if v > §N }",
    ),
    (
        'T',
        r#""2024-02-29T23:59:59Z" ¦ "1999-12-31T12:00:00-08:00" ¦ "2030-06-01T00:30:00.25+05:30""#,
        r#"timeadd(§T, "${§N}h") ¦ timeadd(§T, "${§I}m30s")"#,
    ),
    ('P', r#""10.0.0.0/8" ¦ "10.1.2.3/22" ¦ "192.0.2.0/29" ¦ "fd00:1::/56""#, "cidrsubnet(§P, 2, length(§L))"),
    (
        'A',
        r#"[null] ¦ [] ¦ "a" ¦ 1"#,
        "§S ¦ §N ¦ §B ¦ §L ¦ §M ¦ §O ¦ §T ¦ §P ¦ [§A, §A] ¦ { k = §A, l = §A } ¦ jsondecode(jsonencode(§A))
        ¦ yamldecode(yamlencode(§A)) ¦ chunklist(§L, §I) ¦ setproduct(§L, §M) ¦ transpose({ a = §L, b = §L })
        ¦ { for x in §L : x => §N... } ¦ toset(§L)",
    ),
];

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn expand(&mut self, symbol: char, depth: usize) -> String {
        let (_, literals, forms) = GRAMMAR.iter().find(|rule| rule.0 == symbol).unwrap();
        let choices: Vec<_> = if depth == 0 { literals } else { forms }.split('¦').collect();
        let mut pieces = choices[self.below(choices.len())].trim().split('§');
        let mut written = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let depth = self.below(depth);
            written += &self.expand(piece.chars().next().unwrap(), depth);
            written += &piece[1..];
        }
        written
    }
}

pub fn generated(seed: u64, count: usize) -> Vec<String> {
    let mut random = Random(seed);
    "SSSSLLNIBOAA".chars().cycle().take(count).map(|symbol| random.expand(symbol, 4)).collect()
}
