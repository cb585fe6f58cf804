//! Structs that travel as FlatBuffers tables. A field that the sender did not know reads as its default.

use flatbuffers::{
    FlatBufferBuilder, Follow, ForwardsUOffset, Push, PushAlignment, Table, Vector, Verifiable, WIPOffset,
};

/// A table that is the root of a packet.
pub trait Message: Sized {
    /// The kind of the packets that carry it.
    const KIND: u32;

    fn encode(&self) -> Vec<u8>;
    fn decode(bytes: &[u8]) -> Result<Self, flatbuffers::InvalidFlatbuffer>;
}

/// A type that a table can hold.
pub trait Field: Default {
    /// How FlatBuffers stores it.
    type Stored<'bytes>: Follow<'bytes> + Verifiable + 'bytes;
    /// What goes in the table itself.
    type Slot: Push;

    /// Writes whatever lies outside the table.
    fn prepare(&self, builder: &mut FlatBufferBuilder) -> Self::Slot;
    fn own<'bytes>(stored: <Self::Stored<'bytes> as Follow<'bytes>>::Inner) -> Self;
}

/// A scalar at a multiple of its size, as the format requires. The library goes by the processor's rule, and 32-bit x86
/// aligns eight bytes to four.
pub struct Aligned<T>(T);

impl<T: Push> Push for Aligned<T> {
    type Output = T::Output;

    unsafe fn push(&self, destination: &mut [u8], written: usize) {
        // SAFETY: the size is `T`'s, and the alignment no less.
        unsafe { self.0.push(destination, written) }
    }

    fn alignment() -> PushAlignment {
        PushAlignment::new(T::size())
    }
}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl Field for $type {
            type Stored<'bytes> = Self;
            type Slot = Aligned<Self>;

            fn prepare(&self, _: &mut FlatBufferBuilder) -> Self::Slot {
                Aligned(*self)
            }

            fn own<'bytes>(stored: <Self::Stored<'bytes> as Follow<'bytes>>::Inner) -> Self {
                stored
            }
        }
    )*};
}

scalars!(bool, u32, u64);

impl Field for String {
    type Stored<'bytes> = ForwardsUOffset<&'bytes str>;
    type Slot = WIPOffset<flatbuffers::UnionWIPOffset>;

    fn prepare(&self, builder: &mut FlatBufferBuilder) -> Self::Slot {
        builder.create_string(self).as_union_value()
    }

    /// A peer's text ends up in logs and on terminals, so it is made one printable line.
    fn own<'bytes>(stored: <Self::Stored<'bytes> as Follow<'bytes>>::Inner) -> Self {
        stored.replace(char::is_control, " ")
    }
}

impl Field for Vec<u8> {
    type Stored<'bytes> = ForwardsUOffset<Vector<'bytes, u8>>;
    type Slot = WIPOffset<flatbuffers::UnionWIPOffset>;

    fn prepare(&self, builder: &mut FlatBufferBuilder) -> Self::Slot {
        builder.create_vector(self).as_union_value()
    }

    fn own<'bytes>(stored: <Self::Stored<'bytes> as Follow<'bytes>>::Inner) -> Self {
        stored.bytes().to_vec()
    }
}

/// Where a table's index of fields keeps each of them, in order.
pub fn slots() -> impl FnMut() -> u16 {
    let mut fields = 0..;
    move || flatbuffers::field_index_to_field_offset(fields.next().unwrap_or_default())
}

/// Reads one field.
///
/// # Safety
///
/// `slot` must have been verified as a `T::Stored`.
pub unsafe fn read<'bytes, T: Field>(table: &Table<'bytes>, slot: u16) -> T {
    // SAFETY: the caller has verified the field.
    unsafe { table.get::<T::Stored<'bytes>>(slot, None) }.map(T::own).unwrap_or_default()
}

/// Declares [`Message`]s: `kind Name { fields }`, with the fields in the schema's order.
macro_rules! messages {
    ($($kind:literal $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name { $(pub $field: $type),* }

        impl flatbuffers::Verifiable for $name {
            fn run_verifier(
                verifier: &mut flatbuffers::Verifier,
                position: usize,
            ) -> Result<(), flatbuffers::InvalidFlatbuffer> {
                let mut slot = table::slots();
                verifier
                    .visit_table(position)?
                    $(.visit_field::<<$type as table::Field>::Stored<'_>>(stringify!($field), slot(), false)?)*
                    .finish();
                Ok(())
            }
        }

        impl<'bytes> flatbuffers::Follow<'bytes> for $name {
            type Inner = Self;

            unsafe fn follow(bytes: &'bytes [u8], position: usize) -> Self {
                let mut slot = table::slots();
                // SAFETY: the caller has run the verifier above, which checks the same slots as the same types.
                unsafe {
                    let fields = flatbuffers::Table::new(bytes, position);
                    Self { $($field: table::read(&fields, slot())),* }
                }
            }
        }

        impl Message for $name {
            const KIND: u32 = $kind;

            fn encode(&self) -> Vec<u8> {
                let mut builder = flatbuffers::FlatBufferBuilder::new();
                $(let $field = table::Field::prepare(&self.$field, &mut builder);)*
                let (start, mut slot) = (builder.start_table(), table::slots());
                $(builder.push_slot_always(slot(), $field);)*
                let root = builder.end_table(start);
                builder.finish_minimal(root);
                builder.finished_data().to_vec()
            }

            fn decode(bytes: &[u8]) -> Result<Self, flatbuffers::InvalidFlatbuffer> {
                flatbuffers::root::<Self>(bytes)
            }
        }
    )*};
}

pub(super) use messages;
