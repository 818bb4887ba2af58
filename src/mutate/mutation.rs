//! The things that can be done to a request. Some plant a fault; the rest leave it valid.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mutation {
    /// A method that the server lacks, in the header and the body.
    Method(String),
    /// A tool that does not exist; this is the end of its name.
    Tool(String),
    /// This version, in the header and the body.
    Version(String),
    /// This version in the body alone.
    BodyVersion(String),
    Drop(Field),
    Retype(Field, Junk),
    Repeat(Field),
    Id(Id),
    /// A key of `_meta`, and whether it follows the naming rules.
    MetaKey {
        key: String,
        valid: bool,
    },
    /// An extension that the client declares, and whether its identifier is valid.
    Extension {
        id: String,
        valid: bool,
    },
    Capabilities(Declared),
    /// Something optional or unknown that a request may carry.
    Extra(Extra),
    /// The value of the tool's mirrored argument with this index.
    Argument(usize, Argument),
    Retry(Retry),
    /// A value for the first argument that is not mirrored, or else for a member of `params`.
    Payload(Payload),
    Style(Style),
    Header(Header, Edit),
    /// An origin that the server should not trust.
    Origin(String),
    /// A host that is not the server's.
    Host(String),
    ContentType(Media),
    Accept(Media),
    Session(Session),
    /// Another kind of message in place of the request.
    Form(Form),
    /// Damage to the body as a whole.
    Garble(Garble),
}

/// Defines an enum that serialises in snake case, with `ALL`: its variants that hold no data.
macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$note:meta])* $variant:ident),* $(; $($rest:tt)*)?
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($(#[$note])* $variant,)* $($($rest)*)? }

        impl $name {
            pub(super) const ALL: &[Self] = &[$(Self::$variant),*];
        }
    )*};
}

choices! {
    /// A member of the message.
    Field {
        Jsonrpc, Id, Method, Params, Meta, Version, Capabilities, ClientInfo, LogLevel,
        ProgressToken, RequestState, InputResponses,
        /// The `experimental` client capability.
        Capability,
        /// The `name`, `uri` or `taskId`.
        Name,
        /// The method's last other member of `params`, such as `arguments` or `cursor`.
        Member
    }

    /// A value of each JSON type.
    Junk { Null, True, Integer, Fraction, Text, Array, Object }

    Id {
        Empty, Zero, Negative,
        /// Just past 2^53, where a double rounds it.
        Unsafe,
        /// Past 10^30.
        Huge,
        LoneSurrogate;
        Text(String)
    }

    /// What the client declares, where the request needs a capability.
    Declared {
        Nothing,
        /// `elicitation: {}`, which means form mode.
        BareElicitation,
        UrlElicitation;
        /// This JSON, which must hold all that the request needs.
        Exactly(String)
    }

    Extra {
        EnvelopeMember, ParamsMember, Capability, LogLevel, ProgressToken, TraceContext,
        /// Modern `_meta`, sent to a server that is legacy only.
        ModernMeta,
        /// `Mcp-Name`, on a method that has no name.
        NameHeader,
        /// An `Mcp-Param-*` header that no tool declares.
        ParamHeader,
        LastEventId
    }

    Argument {
        Null, Absent,
        /// Left out of the body, and still sent in the header.
        HeaderOnly,
        /// An integer whose header ends in `.0`.
        Decimal;
        Text(String)
    }

    /// Changes to the `requestState` and `inputResponses` of a later round.
    Retry { AlteredState, EmptyState, UnaskedResponse; State(String) }

    Payload {
        InvalidUtf8, LoneSurrogate, Overflow, Nan, LeadingZero, TrailingComma, BadEscape, RawTab,
        /// A value of another type than the argument had.
        WrongType;
        Text(String),
        /// Arrays that bring the message to this depth.
        Depth(usize),
        /// A string of this many bytes.
        Size(usize)
    }

    /// Other ways to write the same JSON.
    Style { Spaced, Reversed, Escaped }

    Header { Version, Method, Name; Param(usize) }

    Edit {
        Missing, Empty, UpperCase, Sentinel, UpperSentinel, BadBase64, Unpadded,
        /// The sentinel around bytes that are not UTF-8.
        BinarySentinel,
        /// Non-ASCII text as it is. A mirrored string argument is changed to match.
        Utf8, Latin1,
        Control, Twice, GoodThenBad, BadThenGood,
        /// Spaces and tabs around the value.
        Padded,
        /// The header's name in alternating case.
        OddCase;
        Text(String)
    }

    Media {
        Missing, Plain, Wildcard, JsonOnly,
        /// The right types, with parameters and in another case.
        Decorated
    }

    Session { Missing, Foreign }

    Form {
        Get, Delete, Put, Cancellation, ResultResponse, ErrorResponse;
        Batch(usize),
        /// `initialize`, asking for a version, with or without the modern headers and `_meta`.
        Handshake { asks: String, headers: bool, meta: bool }
    }

    Garble { Empty, Truncated, Trailing, ByteOrderMark, EmptyBatch, Scalar }
}

/// The part of a request that a mutation is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Headers,
    Metadata,
    Body,
}

impl Mutation {
    pub fn area(&self) -> Area {
        use Field::{Capabilities, Capability, ClientInfo, LogLevel, Meta, ProgressToken, Version};
        match self {
            Self::Version(_) | Self::Header(..) | Self::Argument(..) => Area::Headers,
            Self::Origin(_) | Self::Host(_) | Self::Session(_) => Area::Headers,
            Self::ContentType(_) | Self::Accept(_) => Area::Headers,
            Self::BodyVersion(_) | Self::MetaKey { .. } | Self::Extension { .. } => Area::Metadata,
            Self::Capabilities(_) | Self::Extra(_) => Area::Metadata,
            Self::Drop(field) | Self::Retype(field, _) | Self::Repeat(field) => match field {
                Meta | Version | Capabilities | Capability | ClientInfo => Area::Metadata,
                LogLevel | ProgressToken => Area::Metadata,
                _ => Area::Body,
            },
            _ => Area::Body,
        }
    }

    /// The text that a generator may replace with any other.
    pub(super) fn free_text(&mut self) -> Option<&mut String> {
        match self {
            Self::Method(text)
            | Self::Tool(text)
            | Self::Version(text)
            | Self::BodyVersion(text)
            | Self::Id(Id::Text(text))
            | Self::Argument(_, Argument::Text(text))
            | Self::Retry(Retry::State(text))
            | Self::Payload(Payload::Text(text))
            | Self::Header(_, Edit::Text(text))
            | Self::Form(Form::Handshake { asks: text, .. }) => Some(text),
            _ => None,
        }
    }
}
