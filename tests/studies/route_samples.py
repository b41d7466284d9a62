from studies import accounts, joining


def samples(world):
    guest = accounts.find_user("guest") or accounts.create_user("guest")
    _, join_link = joining.invite_to_join(world.pi, guest, "coder")
    return {
        "invitation": {"secret": accounts.invite(world.colleague, None).split("/")[-2]},
        "join": {"secret": join_link.split("/")[-2]},
    }
