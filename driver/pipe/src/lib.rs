//! The client's view of a connection, whatever link carries it.
