//! The rows, in order of precedence.

use super::{Level::*, Row, Trait::*};
use crate::protocol::code::{
    HEADER_MISMATCH as HEADER, INVALID_PARAMS as PARAMS, INVALID_REQUEST as REQUEST,
    METHOD_NOT_FOUND as METHOD, MISSING_CLIENT_CAPABILITY as CAPABILITY, PARSE_ERROR as PARSE,
    UNSUPPORTED_VERSION as VERSION,
};

const MESSAGES: &str = "2026-07-28/basic#messages";
const REQUESTS: &str = "2026-07-28/basic#requests";
const META: &str = "2026-07-28/basic#_meta";
const NEGOTIATION: &str = "2026-07-28/basic/versioning#protocol-version-negotiation";
const EXTENSIONS: &str = "2026-07-28/basic/versioning#extension-negotiation";
const ERAS: &str =
    "2026-07-28/basic/versioning#backward-compatibility-with-initialization-based-versions";
const TRANSPORTS: &str = "2026-07-28/basic/transports";
const STDIO: &str = "2026-07-28/basic/transports/stdio#sending-messages";
const SECURITY: &str = "2026-07-28/basic/transports/streamable-http#security--endpoint";
const SENDING: &str = "2026-07-28/basic/transports/streamable-http#sending-messages";
const VERSION_HEADER: &str = "2026-07-28/basic/transports/streamable-http#protocol-version-header";
const ENCODING: &str = "2026-07-28/basic/transports/streamable-http#value-encoding";
const CUSTOM: &str =
    "2026-07-28/basic/transports/streamable-http#server-behavior-for-custom-headers";
const VALIDATION: &str = "2026-07-28/basic/transports/streamable-http#server-validation";
const EARLIER: &str =
    "2026-07-28/basic/transports/streamable-http#earlier-streamable-http-revisions";
const PROGRESS: &str = "2026-07-28/basic/patterns/progress";
const RETRIES: &str = "2026-07-28/basic/patterns/mrtr#error-handling";
const LOGGING: &str = "2026-07-28/server/utilities/logging#error-handling";
const TOOLS: &str = "2026-07-28/server/tools#error-handling";
const SCHEMA: &str = "2026-07-28/schema";
const OLD_MESSAGES: &str = "2025-11-25/basic#messages";
const OLD_LIFECYCLE: &str = "2025-11-25/basic/lifecycle#initialization";
const OLD_SESSIONS: &str = "2025-11-25/basic/transports#session-management";
const OLD_VERSION_HEADER: &str = "2025-11-25/basic/transports#protocol-version-header";
const OLD_BATCHES: &str = "2025-03-26/basic#batching";

macro_rules! rules {
    ($($name:ident $id:literal $level:ident $section:ident $statuses:tt $codes:tt $traits:tt
        $summary:literal;)*) => {
        /// A fault that a request can have. Earlier rules take precedence, and compare less.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $(#[doc = $summary] $name,)*
        }

        impl Rule {
            /// In order of precedence.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// All that the table says of it.
            pub fn row(self) -> &'static Row {
                const ROWS: &[Row] = &[$(Row {
                    id: $id,
                    level: $level,
                    section: $section,
                    summary: $summary,
                    statuses: &$statuses,
                    codes: &$codes,
                    traits: &$traits,
                },)*];
                &ROWS[self as usize]
            }
        }
    };
}

rules! {
    Origin "origin" Must SECURITY [403] [REQUEST] [AnyCode]
        "The Origin is not allowed";
    Host "host" Note SECURITY [403, 421, 400] [REQUEST] [AnyCode]
        "The Host is not allowed";
    HttpMethod "http-method" Note SENDING [405, 400, 404, 406, 501] [REQUEST] [AnyCode, Clouding]
        "The endpoint does not take this HTTP method";
    HttpMethodRemoved "http-method-removed" Should EARLIER [405] [REQUEST] [AnyCode, Clouding]
        "GET and DELETE belong to earlier revisions";
    ContentType "content-type" Note SENDING [415, 400] [REQUEST] [AnyCode]
        "The Content-Type is not application/json";
    Accept "accept" Note SENDING [406, 400] [REQUEST] [AnyCode, Tolerated]
        "Accept does not list both application/json and text/event-stream";

    BodySize "body-size" Note SENDING [413, 400] [REQUEST] [AnyCode, Clouding]
        "The message is larger than the limit";
    BlankLine "blank-line" Note STDIO [400] [PARSE] [AnyCode, Clouding, Unanswered]
        "The line is blank";
    JsonEncoding "json-encoding" Note TRANSPORTS [400] [PARSE] [AnyCode, Clouding]
        "The message is not UTF-8, or starts with a byte order mark";
    JsonSyntax "json-syntax" Should MESSAGES [400] [PARSE] [Clouding]
        "The message is not valid JSON";
    JsonDepth "json-depth" Note MESSAGES [400, 413] [PARSE] [AnyCode, Clouding]
        "The JSON is nested deeper than the limit";
    JsonValue "json-value" Note MESSAGES [400] [PARSE] [AnyCode, Clouding]
        "The JSON holds a lone surrogate, or a number beyond the range of a double";
    DuplicateKey "duplicate-key" Note MESSAGES [400, 200] [REQUEST] [AnyCode, Clouding]
        "A member that the protocol defines occurs twice";

    Batch "batch" Should SENDING [400] [REQUEST] [AnyCode, Clouding]
        "Only revision 2025-03-26 has batches, and never of initialize";
    BatchSize "batch-size" Note OLD_BATCHES [400, 413] [REQUEST] [AnyCode, Clouding]
        "The batch holds more messages than the limit";
    Envelope "envelope" Should MESSAGES [400] [REQUEST] [Clouding]
        "The JSON is not a request, a notification or a response";
    JsonrpcVersion "jsonrpc-version" Should MESSAGES [400] [REQUEST] [Clouding]
        "jsonrpc is not \"2.0\"";
    IdType "id-type" Should REQUESTS [400] [REQUEST] [Clouding]
        "The id is not a string or an integer";
    ParamsType "params-type" Should REQUESTS [400, 200] [REQUEST, PARAMS] [Clouding]
        "params is not an object";
    Response "response" Note SENDING [400] [REQUEST] [AnyCode, Clouding, Unanswered]
        "A client of this revision sends no responses";

    HeaderRepeated "header-repeated" Note VALIDATION [400] [HEADER, REQUEST] [AnyCode, Clouding]
        "A header that takes one value occurs twice";
    LegacyVersionHeader "legacy-version-header" Must OLD_VERSION_HEADER [400] [REQUEST] [AnyCode]
        "MCP-Protocol-Version is not a version that this server supports";
    InitializeHeader "initialize-header" Note OLD_VERSION_HEADER [400, 404] [REQUEST]
        [AnyCode, Clouding, Tolerated]
        "initialize carries an MCP-Protocol-Version that it cannot negotiate";
    SessionUnknown "session-unknown" Should OLD_SESSIONS [404] [REQUEST] [AnyCode]
        "Mcp-Session-Id names no live session";
    Uninitialized "uninitialized" Note OLD_LIFECYCLE [400, 200] [REQUEST] [AnyCode]
        "The request belongs to no session: send initialize first";

    VersionHeaderMissing "version-header-missing" Must VERSION_HEADER [400] [HEADER] []
        "The MCP-Protocol-Version header is missing";
    VersionHeaderOmitted "version-header-omitted" Note VERSION_HEADER [400] [HEADER]
        [AnyCode, Clouding]
        "The MCP-Protocol-Version header is missing, which only a 2025-03-26 client may do";
    VersionHeaderMalformed "version-header-malformed" Must VALIDATION [400] [HEADER] []
        "MCP-Protocol-Version is empty or holds a byte outside visible ASCII";
    VersionMismatch "version-mismatch" Must VERSION_HEADER [400] [HEADER] []
        "MCP-Protocol-Version differs from the version in _meta";
    VersionUnsupported "version-unsupported" Must NEGOTIATION [400] [VERSION] []
        "Unsupported protocol version";
    VersionLegacy "version-legacy" Note ERAS [400] [VERSION] [AnyCode, Clouding]
        "This version is spoken only after initialize, not through _meta";

    MetaMissing "meta-missing" Must META [400] [PARAMS] []
        "params._meta is missing";
    MetaType "meta-type" Should META [400, 200] [PARAMS, REQUEST] [Clouding]
        "params._meta is not an object";
    MetaVersionMissing "meta-version-missing" Must META [400] [PARAMS] []
        "_meta lacks io.modelcontextprotocol/protocolVersion";
    MetaVersionType "meta-version-type" Must META [400] [PARAMS, REQUEST, HEADER, VERSION] []
        "The protocol version in _meta is not a string";
    CapabilitiesMissing "capabilities-missing" Must META [400] [PARAMS] []
        "_meta lacks io.modelcontextprotocol/clientCapabilities";
    CapabilitiesType "capabilities-type" Should META [400] [PARAMS, REQUEST] []
        "The client capabilities in _meta are not an object";
    CapabilityShape "capability-shape" Note SCHEMA [400, 200] [PARAMS] [AnyCode, Clouding]
        "A client capability, or the settings of an extension, is not an object";
    ExtensionId "extension-id" Note EXTENSIONS [400, 200] [PARAMS] [AnyCode]
        "An extension identifier is not a _meta key with a prefix";
    ClientInfo "client-info" Note META [400, 200] [PARAMS] [AnyCode]
        "The client info in _meta is not an object with a name and a version";
    LogLevel "log-level" Should LOGGING [400, 200] [PARAMS] []
        "The log level in _meta is not one of RFC 5424";
    ProgressToken "progress-token" Note PROGRESS [400, 200] [PARAMS] [AnyCode, Clouding]
        "The progress token is not a string or an integer";
    MetaKey "meta-key" Note META [400, 200] [PARAMS] [AnyCode, Tolerated]
        "A key of _meta breaks the naming rules";

    MethodHeaderMissing "method-header-missing" Must VALIDATION [400] [HEADER] []
        "The Mcp-Method header is missing";
    MethodHeaderMismatch "method-header-mismatch" Must VALIDATION [400] [HEADER] []
        "Mcp-Method differs from the method in the body";
    NameHeaderMissing "name-header-missing" Must VALIDATION [400] [HEADER] []
        "The Mcp-Name header is missing";
    NameHeaderMalformed "name-header-malformed" Must VALIDATION [400] [HEADER] []
        "Mcp-Name holds a byte outside visible ASCII, or invalid base64";
    NameHeaderMismatch "name-header-mismatch" Must VALIDATION [400] [HEADER] []
        "Mcp-Name differs from the value in the body";
    ParamHeaderMissing "param-header-missing" Must CUSTOM [400] [HEADER] []
        "The Mcp-Param header of an argument is missing";
    ParamHeaderMalformed "param-header-malformed" Must CUSTOM [400] [HEADER] []
        "An Mcp-Param header holds a byte outside visible ASCII, or invalid base64";
    ParamHeaderMismatch "param-header-mismatch" Must CUSTOM [400] [HEADER] []
        "An Mcp-Param header differs from its argument";
    ParamHeaderUnexpected "param-header-unexpected" Should CUSTOM [400] [HEADER] []
        "An Mcp-Param header mirrors an argument that has no value";
    Base64Padding "base64-padding" Note ENCODING [400] [HEADER] []
        "A base64 header value lacks its padding";

    MethodUnknown "method-unknown" Must VERSION_HEADER [404] [METHOD] []
        "Method not found";
    MethodRemoved "method-removed" Must VERSION_HEADER [404] [METHOD] []
        "Method not found: it belongs to earlier revisions";
    LegacyMethodUnknown "legacy-method-unknown" Should OLD_MESSAGES [200, 400, 404] [METHOD] []
        "Method not found in the negotiated revision";
    InitializeModern "initialize-modern" Note ERAS [404, 400, 200] [METHOD] [AnyCode, Clouding]
        "initialize opens a legacy session, and cannot carry per-request _meta";
    InitializeRefused "initialize-refused" Should ERAS [400, 404] [METHOD] [AnyCode, Clouding]
        "This server has no initialize, and its refusal names the versions that it has";

    ParamsName "params-name" Should SCHEMA [200, 400] [PARAMS, REQUEST, HEADER] []
        "The name, uri or taskId is missing or not a string";
    ParamsMember "params-member" Should SCHEMA [200, 400] [PARAMS, REQUEST] []
        "A member of params is missing or of the wrong type";
    RetryType "retry-type" Should RETRIES [200, 400] [PARAMS] [AnyCode]
        "requestState is not a string, or inputResponses is not an object";
    ToolUnknown "tool-unknown" Note TOOLS [200, 400, 404] [PARAMS] [AnyCode]
        "Unknown tool";
    CapabilityRequired "capability-required" Must META [400] [CAPABILITY] []
        "Missing required client capability";
}
