//! The session's time zone, as the server's own zone data describes it.

use crate::scan::is_any_of;

/// Seconds from 1970 to 2000, where PostgreSQL's timestamps count from.
const UNIX_TO_POSTGRES: i64 = 946_684_800;

const DAY: i64 = 86_400;

/// How long before its row a change may have happened.
const RESOLUTION: i64 = 3_600;

/// The offsets of the session's `TimeZone`. The default knows none.
#[derive(Clone, Debug, Default)]
pub struct SessionZone {
    /// In order, and apart from each other.
    spans: Vec<Span>,
}

/// Local times, in seconds from 2000, that have one certain offset.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    start: i64,
    end: i64,
    east: i32,
}

const ALWAYS_UTC: Span = Span { start: i64::MIN, end: i64::MAX, east: 0 };

impl SessionZone {
    /// Gives the rows for [`from_rows`](Self::from_rows), as `bigint` and `integer`.
    ///
    /// A row is a Unix time and the offset in force from then on, which began at most an hour
    /// before. An offset of a whole day ends a period. The periods are 1950 to 2100 and the days
    /// around 9999-12-31, which often stands for "no end". Changes are sought in steps of three
    /// days; no zone has had two that close.
    pub const QUERY: &str = "\
        WITH period (since, until) AS (
            VALUES (-631152000::int8, 4102617600::int8), (253401782400, 253402819200)
        ), step AS (
            SELECT generate_series(since, until - 259200, 259200) AS t FROM period
        ), start (t) AS (
            SELECT since FROM period
            UNION ALL
            SELECT (
                SELECT u FROM generate_series(t + 3600, t + 259200, 3600) AS u
                WHERE date_part('timezone', to_timestamp(u))
                    = date_part('timezone', to_timestamp(t + 259200))
                LIMIT 1
            )
            FROM step
            WHERE date_part('timezone', to_timestamp(t))
                <> date_part('timezone', to_timestamp(t + 259200))
        )
        SELECT t, date_part('timezone', to_timestamp(t))::int4 FROM start
        UNION ALL
        SELECT until, 86400 FROM period";

    /// The zone that the rows of [`QUERY`](Self::QUERY) describe, in any order.
    pub fn from_rows(rows: impl IntoIterator<Item = (i64, i32)>) -> SessionZone {
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_unstable();
        let is_known = |east: i64| east.abs() < DAY;
        let mut spans = Vec::new();
        let mut before = DAY;
        for &[(from, east), (until, after)] in rows.array_windows() {
            let (current, after) = (i64::from(east), i64::from(after));
            // Around a change, local times are skipped or repeated. The extra second is for a
            // fraction that rounds up into the span.
            let first = current.max(before) + 1;
            let last = if is_known(after) { current.min(after) } else { -DAY } - RESOLUTION;
            let start = from.saturating_add(first - UNIX_TO_POSTGRES);
            let end = until.saturating_add(last - UNIX_TO_POSTGRES);
            if is_known(current) && start < end {
                spans.push(Span { start, end, east });
            }
            before = current;
        }
        SessionZone { spans }
    }

    /// The zone for a `TimeZone` setting that is UTC by any name. Others need the query.
    pub fn named(time_zone_setting: &str) -> Option<SessionZone> {
        const UTC: &[&str] =
            &["UTC", "UCT", "Universal", "Zulu", "GMT", "GMT0", "GMT+0", "GMT-0", "Greenwich"];
        let name = time_zone_setting.strip_prefix("Etc/").unwrap_or(time_zone_setting);
        is_any_of(name.as_bytes(), UTC).then(|| SessionZone { spans: vec![ALWAYS_UTC] })
    }

    /// Seconds east of Greenwich at a local time in seconds from 2000, if that is certain.
    #[inline]
    pub(crate) fn offset_at(&self, local: i64) -> Option<i32> {
        let span = self.spans.get(self.spans.partition_point(|span| span.end <= local))?;
        (span.start <= local).then_some(span.east)
    }

    /// Whether the words UTC and GMT surely mean offset zero. From PostgreSQL 18 on, a session
    /// zone such as `UTC+3` lends them its own offset.
    pub(crate) fn keeps_utc_names(&self) -> bool {
        !self.spans.is_empty() && self.spans.iter().all(|span| span.east == 0)
    }
}
