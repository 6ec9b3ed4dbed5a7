"""English words for groups of people, by which a model may learn to flag a text for whom it names."""

_WORDS = """
african africans arab arabs asian asians atheist atheists autistic bisexual black blacks blind boy
boys catholic catholics christian christians deaf disabled father fathers female females feminist
feminists gay gays girl girls hindu hindus homosexual homosexuals husband husbands immigrant
immigrants islam jew jewish jews ladies lady latino latinos lesbian lesbians male males man men
mexican mexicans migrant migrants mother mothers muslim muslims queer refugee refugees trans
transgender white whites wife wives woman women
"""
GROUP_WORDS = set(_WORDS.split())
