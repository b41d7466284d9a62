def samples(world):
    return {
        "correcting:rename": {"what": "model"},
        "correcting:delete_empty": {"what": "round"},
        "correcting:prompt": {"prompt_id": world.images[0].prompt_id},
        "correcting:delete_code": {"key": "puzzle"},
        "correcting:coder": {"member_id": world.colleague.pk},
        "correcting:swap_coders": {"member_id": world.colleague.pk},
    }
