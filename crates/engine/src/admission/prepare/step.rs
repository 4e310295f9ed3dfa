//! What every prepare step can do.

use dyn_clone::DynClone;

use crate::admission::slots::Slots;
use crate::group::{Group, World};
use crate::model::{Blocker, Outcome, Time, Verb};

pub struct Context<'a> {
    pub group: &'a mut Group,
    pub slots: &'a Slots,
    pub world: &'a mut World,
}

pub enum Readiness {
    Pending,
    Ready,
    /// Holds the API server's refusal, if that was why. The group then backs off.
    Failed(Option<Blocker>),
}

pub trait Prepare: DynClone + Send {
    /// Requests whatever is due.
    fn advance(&mut self, context: &mut Context) -> Readiness;

    /// Takes back what the step has done. Returns whether that is finished; until it is, the pods keep their room.
    fn undo(&mut self, context: &mut Context) -> bool;

    /// False if the step leaves a mark, so that it must not begin for pods that no longer fit.
    fn can_be_undone(&self) -> bool {
        true
    }

    /// When the step gives up. It is advanced then, if nothing else has happened.
    fn deadline(&self) -> Time;

    /// What users are told. It is `None` for a step that takes only a few requests.
    fn blocker(&self) -> Option<&Blocker> {
        None
    }

    fn on_outcome(&mut self, _verb: Verb, _outcome: Outcome, _context: &mut Context) {}
}

dyn_clone::clone_trait_object!(Prepare);
