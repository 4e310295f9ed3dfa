//! Converts between the API's timestamps and the engine's time, which counts milliseconds.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use muster_engine::Time;

pub fn to_time(timestamp: Timestamp) -> Time {
    Time(timestamp.as_millisecond())
}

pub fn timestamp(time: Time) -> Timestamp {
    Timestamp::from_millisecond(time.0).unwrap_or(Timestamp::MAX)
}

pub(crate) fn micro_time(time: Time) -> MicroTime {
    MicroTime(timestamp(time))
}

pub(crate) fn from_micro_time(time: &Option<MicroTime>) -> Option<Time> {
    time.as_ref().map(|time| to_time(time.0))
}
