//! What a [`catalogue!`](crate::catalogue!) says of each call.

use crate::{field::Shape, record::TailShape};

/// What a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Makes the object named by the payload's first field.
    Create,
    /// Ends the object named by the payload's first field.
    Destroy,
    /// Changes what later verbs use.
    State,
    /// Makes the device work.
    Verb,
    /// Tells the other side something.
    Notice,
}

/// What a call's sender may go on to wait for. No call itself waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Nothing, so the call may sit in a batch.
    Never,
    /// Progress, so the link publishes the call at once.
    Progress,
    /// An answer: a round trip. The link publishes the call at once.
    Reply,
}

/// One line of a catalogue.
#[derive(Clone, Copy, Debug)]
pub struct CallInfo {
    /// The number in a record's header.
    pub opcode: u16,
    /// The name of the call's method.
    pub name: &'static str,
    /// What the call does.
    pub class: Class,
    /// What its sender may wait for.
    pub wait: Wait,
    /// The fixed part.
    pub payload: Shape,
    /// The variable part's name, or "".
    pub tail_name: &'static str,
    /// The variable part.
    pub tail: TailShape,
}

/// Declares a protocol, one line a call: `opcode class wait method Payload { fields } + tail;`
///
/// Give each catalogue a module, as it declares these beside the payload structs and the listed traits:
///
/// | Item | Job |
/// |---|---|
/// | `Callee` | names the `Outcome` that every method returns |
/// | `Handler` | all the listed traits together |
/// | `Call` | a payload of this catalogue, which can `deliver` itself to a handler |
/// | `Sink` | takes any call through one generic method, and so is a `Handler`: an encoder, or a wrapper |
/// | `decode` | checks one record and hands it to a handler |
/// | `CALLS` | the [`CallInfo`] of every call |
///
/// ```
/// mod lamp {
///     mgpipe_core::catalogue! {
///         /// A lamp that blinks.
///         pub trait Lamp {
///             /// Shows each level in turn.
///             1 Verb Never blink Blink { milliseconds: u32 } + levels: [u8];
///         }
///     }
/// }
/// use lamp::{Blink, Lamp};
/// use mgpipe_core::record::{self, NoStaging, TailOf};
///
/// #[repr(align(8))]
/// struct Wire([u8; 16]);
/// impl lamp::Sink for Wire {
///     fn send<C: lamp::Call>(&mut self, call: &C, tail: TailOf<'_, C>) {
///         record::write(call, tail, &mut self.0).expect("the record fits");
///     }
/// }
///
/// struct Duration;
/// impl lamp::Callee for Duration {
///     type Outcome = usize;
/// }
/// impl Lamp for Duration {
///     fn blink(&mut self, call: &Blink, levels: &[u8]) -> usize {
///         call.milliseconds as usize * levels.len()
///     }
/// }
///
/// let mut wire = Wire([0; 16]);
/// wire.blink(&Blink { milliseconds: 20 }, &[255, 0, 255]);
/// assert_eq!(lamp::decode(&wire.0, &NoStaging, &mut Duration), Ok(60));
/// ```
#[macro_export]
macro_rules! catalogue {
    (@tail_type) => { () };
    (@tail_type $type:ty) => { $type };
    (@tail_value) => { () };
    (@tail_value $name:ident) => { $name };
    ($(
        $(#[$trait_meta:meta])*
        pub trait $trait:ident {$(
            $(#[$meta:meta])*
            $opcode:literal $class:ident $wait:ident $method:ident $payload:ident
            { $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? } $(+ $tail:ident: $tail_type:ty)?;
        )*}
    )+) => {
        /// Something that takes this catalogue's calls.
        pub trait Callee {
            /// What each call returns.
            type Outcome;
        }

        /// Something that takes every call of this catalogue.
        pub trait Handler: $($trait +)+ Callee {}

        impl<H: $($trait +)+ ?Sized> Handler for H {}

        /// The payload of one of this catalogue's calls.
        pub trait Call: $crate::record::Payload {
            /// Calls this payload's method on `handler`.
            fn deliver<H: Handler + ?Sized>(&self, tail: $crate::record::TailOf<'_, Self>, handler: &mut H) -> H::Outcome;
        }

        /// Takes every call through one method. A sink is a [`Handler`] whose calls return nothing.
        pub trait Sink {
            /// Takes one call.
            fn send<C: Call>(&mut self, call: &C, tail: $crate::record::TailOf<'_, C>);
        }

        impl<S: Sink> Callee for S {
            type Outcome = ();
        }

        /// Every call of this catalogue.
        pub const CALLS: &[$crate::catalogue::CallInfo] = &[$($(<$payload as $crate::record::Payload>::INFO,)*)+];

        /// Checks one record and hands it to `handler`. `bytes` is a private copy, aligned to 8.
        #[inline]
        #[deny(unreachable_patterns, reason = "two calls share an opcode")]
        pub fn decode<H: Handler + ?Sized>(
            bytes: &[u8],
            staging: &(impl $crate::record::Staging + ?Sized),
            handler: &mut H,
        ) -> ::core::result::Result<H::Outcome, $crate::record::DecodeError> {
            let record = $crate::record::Record::parse(bytes)?;
            match record.opcode {
                $($($opcode => {
                    let (call, tail) = record.open::<$payload>(staging)?;
                    Ok(call.deliver(tail, handler))
                })*)+
                unknown => Err($crate::record::DecodeError::Opcode(unknown)),
            }
        }

        $(
            $(#[$trait_meta])*
            pub trait $trait: Callee {$(
                $(#[$meta])*
                fn $method(&mut self, call: &$payload $(, $tail: <$tail_type as $crate::record::Tail>::Ref<'_>)?)
                    -> Self::Outcome;
            )*}

            impl<S: Sink> $trait for S {$(
                #[inline]
                fn $method(&mut self, call: &$payload $(, $tail: <$tail_type as $crate::record::Tail>::Ref<'_>)?) {
                    self.send(call, $crate::catalogue!(@tail_value $($tail)?));
                }
            )*}

            $(
                $crate::record! {
                    $(#[$meta])*
                    pub struct $payload { $($(#[$field_meta])* $field: $type),* }
                }

                impl $crate::record::Payload for $payload {
                    type Tail = $crate::catalogue!(@tail_type $($tail_type)?);
                    const INFO: $crate::catalogue::CallInfo = $crate::catalogue::CallInfo {
                        opcode: $opcode,
                        name: stringify!($method),
                        class: $crate::catalogue::Class::$class,
                        wait: $crate::catalogue::Wait::$wait,
                        payload: <Self as $crate::field::Field>::SHAPE,
                        tail_name: stringify!($($tail)?),
                        tail: <Self::Tail as $crate::record::Tail>::SHAPE,
                    };
                }

                impl Call for $payload {
                    #[inline]
                    fn deliver<H: Handler + ?Sized>(
                        &self,
                        $crate::catalogue!(@tail_value $($tail)?): $crate::record::TailOf<'_, Self>,
                        handler: &mut H,
                    ) -> H::Outcome {
                        handler.$method(self $(, $tail)?)
                    }
                }

                $(const _: () = assert!(
                    $crate::record::ALIGNMENT >= <$tail_type as $crate::record::Tail>::ALIGNMENT
                        && size_of::<$payload>().is_multiple_of(<$tail_type as $crate::record::Tail>::ALIGNMENT),
                    "the tail would be misaligned",
                );)?
            )*
        )+
    };
}
