//! Handles, state caching and the call catalogue of the mgpipe protocol.
