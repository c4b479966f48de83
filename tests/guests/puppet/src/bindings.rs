//! The provider contract, with no SDK in between to keep the guest honest.
#![allow(unsafe_code, reason = "the component ABI")]

use crate::Puppet;

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "package tests:puppet;
        world puppet {
            include cofferdam:provider/provider@0.1.0;
            export cofferdam:provider/functions@0.1.0;
        }",
    world: "tests:puppet/puppet",
    generate_all,
});

export!(Puppet);
