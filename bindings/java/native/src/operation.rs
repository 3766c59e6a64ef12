//! All that Java can ask for. Its enum `Operation` learns the numbers from the names here.

use zoolet::Result;

use crate::answers::Reply;
use crate::arguments::{Arguments, malformed};
use crate::request::Request;
use crate::{delivery, recipes, request, server, session};

macro_rules! operations {
    ($($performer:path { $($name:ident),* $(,)? })*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Operation {
            $($($name,)*)*
        }

        impl Operation {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub fn of(number: i32) -> Result<Self> {
                Self::ALL.get(number as usize).copied().ok_or_else(malformed)
            }

            pub fn perform(self, request: Request<'_>, given: &mut Arguments<'_>) -> Result<Reply> {
                match self {
                    $($(Self::$name)|* => $performer(self, request, given),)*
                }
            }
        }
    };
}

operations! {
    request::on_call { Resume, ResumeOrWake, CancelCall }
    delivery::on_nothing { NewDispatcher, AwaitWakeups, DigestAcl, ErrorCodes }
    delivery::on_dispatcher { AwaitCallbacks, RunCallbacks, CloseDispatcher, NewLogger }
    delivery::on_listener { CancelLogger, CancelListener, CancelWatch }
    server::on_logger { OpenServer, Recover, Restore, Connect, OpenCluster, OpenClusterOfOne }
    server::on_server {
        OpenSession, Warnings, Status, OnEvent, ClientAddress, SecureClientAddress, HttpAddress,
        ReconfigureServer, ExpireSession, CloseServer,
    }
    server::on_cluster {
        ClusterHosts, ClusterAddress, ClusterServer, ClusterLeader, ClusterStop, ClusterRestart,
        ClusterPartition, ClusterExpire, CloseCluster,
    }
    session::manage {
        State, Timeout, IsConnected, Connected, OnState, WithDefaultAcl, DefaultAcl, AddAuth,
        CloseSession, BeginClosing,
    }
    session::read {
        Get, Exists, Children, ChildrenAndStat, GetAcl, CountDescendants, Ephemerals, WhoAmI,
        MultiRead, Sync, Backup, Walk,
    }
    session::write {
        Create, CreateWith, CreateAll, EnsurePath, Set, Update, Delete, DeleteAll, SetAcl, Multi,
        Reconfigure,
    }
    session::watch { Watch, Subscribe, GetAndWatch, ExistsAndWatch, ChildrenAndWatch, AddWatch }
    session::on_subscription { Receive, CancelSubscription }
    recipes::on_session {
        Lock, TryLock, TakePermit, TryTakePermit, RaiseBarrier, LowerBarrier, PassBarrier, Meet,
        GetCounter, AddToCounter, NewElection, NewGroup,
    }
    recipes::on_election { Campaign, Leader, LeaderChanged }
    recipes::on_group { Join, Members, MembersChanged }
    recipes::on_held { IsHeld, Lost, Release }
}
