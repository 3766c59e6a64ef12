//! Who may read what, worked out apart from the product's own check.

use zoolet::model::{Acl, AclList, Credentials, Perms};

/// The others are known by their addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum User {
    #[default]
    Super,
    Ann,
    Bob,
}

/// The users to whom an ACL grants READ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Readers([bool; User::ALL.len()]);

impl User {
    pub const ALL: [Self; 3] = [Self::Super, Self::Ann, Self::Bob];

    fn address(self) -> &'static str {
        ["192.0.2.0", "192.0.2.1", "192.0.2.2"][self as usize]
    }

    pub fn credentials(self) -> Credentials {
        match self {
            Self::Super => Credentials::of_super_user(),
            _ => Credentials::of_address(self.address().parse().expect("an address")),
        }
    }

    /// Anybody may write, so that the verdict on a write is the same for all.
    pub fn sole_reader(self) -> AclList {
        let rest = Perms::WRITE | Perms::CREATE | Perms::DELETE | Perms::ADMIN;
        [Acl::anyone(rest), Acl::new(Perms::READ, "ip", self.address())].into_iter().collect()
    }
}

impl Readers {
    pub fn of(acl: &[Acl]) -> Self {
        Self(User::ALL.map(|user| {
            let mut granting = acl.iter().filter(|entry| entry.perms().intersects(Perms::READ));
            user == User::Super || granting.any(|e| e.id() == "anyone" || e.id() == user.address())
        }))
    }

    pub fn include(self, user: User) -> bool {
        self.0[user as usize]
    }
}
