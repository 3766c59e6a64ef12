//! Who should try to lead. This only has to converge: discovery is what makes a leader safe.
//!
//! A server stands if it reaches a quorum of servers that have no leader and no later history, and
//! sees no better server that could. The others follow the best one that stands. No epoch is spent
//! until a quorum follows, so a server that is cut off disturbs nobody when it returns.

use super::context::Context;
use super::{Stance, Status};
use crate::model::{ServerId, Zxid};

#[derive(Clone, Copy)]
pub(super) enum Choice {
    Wait,
    Lead,
    Follow { leader: ServerId, attempt: u64 },
}

pub(super) fn could_lead(context: &Context) -> bool {
    let own = context.own_status();
    let would_follow = |peer| {
        context.peer_status(peer).is_some_and(|status| {
            let is_free = match status.stance {
                Stance::Following { leader, .. } if leader == context.id => true,
                stance => !stance.is_settled(),
            };
            is_free
                && !status.stalled
                && status.may_follow(&own)
                && status.recency() <= own.recency()
        })
    };
    context.is_voter()
        && !own.promises.forgetful
        && !own.stalled
        && context.now >= context.stands_back_until
        && (own.is_bound() || may_found(context))
        && context.has_quorum(would_follow)
}

/// Founders first give every member a chance to show that the ensemble exists already, and an
/// empty one leaves the founding to a peer that brings data.
fn may_found(context: &Context) -> bool {
    if context.log.last() == Zxid::ZERO && context.peer_statuses().any(|(_, peer)| peer.is_seed()) {
        return false;
    }
    let mut members = context.memberships().flat_map(|members| members.members());
    members.all(|member| member.id == context.id || context.peer_status(member.id).is_some())
        || context.now.since(context.started) >= context.tuning.election_timeout
}

pub(super) fn choose(context: &Context, stance: Stance) -> Choice {
    let own = context.own_status();
    let own_rank = (own.recency(), context.id);
    let peers = || context.peer_statuses().filter(|(_, status)| own.may_follow(status));
    let standing = |(leader, status): (ServerId, &Status)| match status.stance {
        Stance::Leading { attempt, established } => {
            Some(((established, status.recency(), leader), Choice::Follow { leader, attempt }))
        }
        _ => None,
    };
    let is_standing = matches!(stance, Stance::Leading { .. }) && could_lead(context);
    if let Some(((established, recency, leader), follow)) =
        peers().filter_map(standing).max_by_key(|(rank, _)| *rank)
    {
        let outranks = match is_standing {
            true => (recency, leader) > own_rank,
            false => recency >= own.recency() || own.promises.forgetful,
        };
        if established || outranks {
            return follow;
        }
    }
    let is_better =
        |(id, status): (ServerId, &Status)| status.could_lead && (status.recency(), id) > own_rank;
    if is_standing || could_lead(context) && !peers().any(is_better) {
        Choice::Lead
    } else {
        Choice::Wait
    }
}
