//! Generated from `control.fbs` by `make messages`.

use super::table::{self, Message};

table::messages! {
    16 Hello {
        oldest_version: u32,
        newest_version: u32,
        offers_memory: bool,
        backend: String,
        disabled: String,
        program: String,
        device: String,
        prime: String,
        display_gpu: u64,
        lists_gpus: bool,
        protocol: String,
    }
    17 Welcome {
        version: u32,
        shares_memory: bool,
        why_not_shared: String,
        backend: String,
        device: String,
        features: u64,
        limits: Vec<u8>,
        formats: Vec<u8>,
        vertex_formats: Vec<u8>,
        sandbox: String,
        gpus: Vec<u8>,
        protocol: String,
        runs_staged_records: bool,
    }
    18 Refuse {
        cause: u32,
        reason: String,
    }
    19 Fault {
        by_client: bool,
        reason: String,
    }
    20 Heartbeat {
        is_answer: bool,
    }
    21 Blob {
        length: u32,
    }
    22 Descriptor {
        reply: u32,
    }
    23 Gpu {
        name: String,
        kind: u32,
        backends: String,
        primary_node: u64,
        render_node: u64,
        bus: String,
        ids: String,
        uuid: String,
        is_chosen: bool,
    }
}
