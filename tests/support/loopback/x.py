"""A stand-in for X's API v2: rules, the filtered stream, search, lookups and compliance jobs."""

import itertools
import json
import queue
import re
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler

from loopback.server import Answer, Json, Request, Server

TOKEN = "invented-bearer-token"
STREAM = "/2/tweets/search/stream"
RULES = f"{STREAM}/rules"
SEARCH = "/2/tweets/search/recent"
JOBS = "/2/compliance/jobs"
STORAGE = "/storage"
_RULES_ON_A_PAGE = 50
_DEFAULT_FIELDS = ("id", "text", "edit_history_tweet_ids")


class XServer(Server):
    """An X on loopback, on which a test posts and breaks the stream."""

    def __init__(self) -> None:
        super().__init__()
        self.rules: dict[str, Json] = {}
        self.tweets: dict[str, Json] = {}
        self.keep_alive_seconds = 20.0
        self.search_delay = timedelta(seconds=10)
        self.page_size = 100
        self.renamed = False
        """Whether it has renamed "tweet" to "post" in its fields, and refuses the old names."""
        self._uploaded: list[str] | None = None
        self._numbers = itertools.count(1_900_000_000_000_000_001)
        self._lines: queue.Queue[bytes | None] | None = None

    @property
    def environment(self) -> dict[str, str]:
        return {"HEARSAY_X_API_URL": self.url, "HEARSAY_X_TOKEN": TOKEN}

    @property
    def connected(self) -> bool:
        return self._lines is not None

    def add_rule(self, value: str, tag: str) -> Json:
        rule = {"id": str(next(self._numbers)), "value": value, "tag": tag}
        self.rules[rule["id"]] = rule
        return rule

    def post(self, text: str, ago: timedelta = timedelta(0), **references: str) -> str:
        """Publish a tweet, with `replied_to`, `retweeted` or `quoted` naming another."""
        tweet_id, parent = str(next(self._numbers)), references.get("replied_to")
        self.tweets[tweet_id] = tweet = {
            "id": tweet_id,
            "text": text,
            "edit_history_tweet_ids": [tweet_id],
            "author_id": f"7{tweet_id[-6:]}",
            "conversation_id": self.tweets[parent]["conversation_id"] if parent else tweet_id,
            "created_at": f"{datetime.now(UTC) - ago:%Y-%m-%dT%H:%M:%S}.000Z",
            "referenced_tweets": [{"type": kind, "id": to} for kind, to in references.items()],
        }
        rules = [rule for rule in list(self.rules.values()) if _matches(rule["value"], tweet)]
        if rules and self.connected:
            line = self._expand([tweet], self.sent_to(STREAM)[-1])
            matching = [{"id": rule["id"], "tag": rule["tag"]} for rule in rules]
            self.write(line | {"data": line["data"][0], "matching_rules": matching})
        return tweet_id

    def write(self, line: Json | bytes) -> None:
        if isinstance(line, dict):
            line = json.dumps(line, ensure_ascii=False).encode() + b"\r\n"
        if lines := self._lines:
            lines.put(line)

    def drop(self) -> None:
        lines, self._lines = self._lines, None
        if lines:
            lines.put(None)

    def stop(self) -> None:
        self.drop()
        super().stop()

    def answer(self, request: Request, handler: BaseHTTPRequestHandler) -> Answer | None:
        if request.path == STORAGE:
            return self._storage(request)
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return Answer(401, {"title": "Unauthorized", "detail": "Unauthorized", "status": 401})
        if self.renamed and "tweet.fields" in request.query:
            message = "The query parameter [tweet.fields] is not one of [post.fields]"
            return Answer(400, {"errors": [{"message": message}]})
        if request.path.startswith(JOBS):
            return self._job(request)
        if request.path == STREAM:
            self._stream(handler)
            return None
        if request.path == RULES:
            return self._change_rules(request) if request.body else self._list_rules(request)
        if request.path == SEARCH:
            return self._search(request)
        if tweet := self.tweets.get(request.path.removeprefix("/2/tweets/")):
            found = self._expand([tweet], request)
            return Answer(body=found | {"data": found["data"][0]})
        return Answer(
            body={"errors": [{"title": "Not Found Error", "detail": "Could not find it"}]}
        )

    def _job(self, request: Request) -> Answer:
        if request.method == "POST":
            self._uploaded = None
        status, address = "created" if self._uploaded is None else "complete", self.url + STORAGE
        job = {"id": "1", "status": status, "upload_url": address, "download_url": address}
        return Answer(body={"data": job})

    def _storage(self, request: Request) -> Answer:
        """Take a job's ids, or list those of them that name no tweet any more."""
        if request.method == "PUT":
            self._uploaded = request.body.decode().split()
            return Answer()
        gone = (each for each in self._uploaded or () if each not in self.tweets)
        lines = (json.dumps({"id": each, "action": "delete", "reason": "deleted"}) for each in gone)
        return Answer(body="\n".join(lines).encode())

    def _stream(self, handler: BaseHTTPRequestHandler) -> None:
        self.drop()
        lines: queue.Queue[bytes | None] = queue.Queue()
        self._lines = lines
        handler.send_response(200)
        handler.send_header("transfer-encoding", "chunked")
        handler.end_headers()
        while True:
            try:
                line = lines.get(timeout=self.keep_alive_seconds)
            except queue.Empty:
                line = b"\r\n"
            if line is None:
                return
            handler.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

    def _list_rules(self, request: Request) -> Answer:
        start = int(request.get("pagination_token") or 0)
        page = list(self.rules.values())[start : (end := start + _RULES_ON_A_PAGE)]
        more = {"next_token": str(end)} if end < len(self.rules) else {}
        return Answer(body={"meta": {"result_count": len(page), **more}} | _data(page))

    def _change_rules(self, request: Request) -> Answer:
        change, created, errors = json.loads(request.body), [], []
        for rule_id in change.get("delete", {}).get("ids", ()):
            del self.rules[rule_id]
        for rule in change.get("add", ()):
            if any(rule["value"] == each["value"] for each in self.rules.values()):
                errors.append({"title": "DuplicateRule", "value": rule["value"]})
            elif rule["value"].count("(") != rule["value"].count(")"):
                errors.append({"title": "UnprocessableEntity", "details": ["unbalanced"]})
            else:
                created.append(self.add_rule(rule["value"], rule["tag"]))
        return Answer(201, {"meta": {}} | _data(created) | ({"errors": errors} if errors else {}))

    def _search(self, request: Request) -> Answer:
        now, size = datetime.now(UTC), int(request.get("max_results"))
        earliest, latest = now - timedelta(days=7), now - self.search_delay
        start, end = (
            datetime.fromisoformat(request.get(name)) if request.get(name) else default
            for name, default in (("start_time", earliest), ("end_time", latest))
        )
        valid = earliest <= start < end <= latest and 10 <= size <= 100
        if not valid or len(request.get("query")) > 512:
            return Answer(400, {"errors": [{"message": "A parameter is invalid"}]})
        found = [
            tweet
            for tweet in list(self.tweets.values())
            if start <= datetime.fromisoformat(tweet["created_at"]) < end
            and _matches(request.get("query"), tweet)
        ]
        found.sort(key=lambda tweet: (tweet["created_at"], tweet["id"]), reverse=True)
        first = int(request.get("next_token") or 0)
        page = found[first : (last := first + min(size, self.page_size))]
        meta = {"result_count": len(page)} | ({"next_token": str(last)} if found[last:] else {})
        return Answer(body={"meta": meta} | (self._expand(page, request) if page else {}))

    def _expand(self, tweets: list[Json], request: Request) -> Json:
        """Return only the fields and the expansions that were asked for."""
        fields = (*_DEFAULT_FIELDS, *request.get("tweet.fields").split(","))
        expansions = request.get("expansions").split(",")
        if "referenced_posts" in expansions:  # Under the new names, an expansion brings its field.
            fields += (*request.get("post.fields").split(","), "author_id", "referenced_tweets")
            expansions.append("referenced_tweets.id")
        user_fields = ("id", "username", *request.get("user.fields").split(","))
        named = [each["id"] for tweet in tweets for each in tweet["referenced_tweets"]]
        named = named if "referenced_tweets.id" in expansions else []
        included = [self.tweets[each] for each in named if each in self.tweets]
        authors = tweets if "author_id" in expansions else []
        authors = authors + (included if "referenced_tweets.id.author_id" in expansions else [])
        users = [_only(_user(tweet["author_id"]), user_fields) for tweet in authors]
        found: Json = {
            "data": [_only(each, fields) for each in tweets],
            "includes": {"users": users, "tweets": [_only(each, fields) for each in included]},
        }
        if self.renamed:
            found = json.loads(re.sub(r'tweet(?=\w*":)', "post", json.dumps(found)))
        return found


def _matches(query: str, tweet: Json) -> bool:
    """Say whether the tweet matches a query of words, phrases and `conversation_id:` with OR."""
    terms = query.removesuffix(" lang:en").strip("()").split(" OR ")
    return any(
        term == f"conversation_id:{tweet['conversation_id']}"
        or re.search(rf"(?<!\w){re.escape(term.strip(chr(34)))}(?!\w)", tweet["text"].lower())
        for term in terms
    )


def _user(user_id: str) -> Json:
    return {
        "id": user_id,
        "username": f"invented_{user_id}",
        "created_at": "2015-03-01T12:00:00.000Z",
        "description": "",
        "public_metrics": {"followers_count": 120, "following_count": 80, "like_count": 900},
        "verified": True,
        "verified_type": "blue",
    }


def _only(record: Json, fields: tuple[str, ...]) -> Json:
    return {key: value for key, value in record.items() if key in fields and value != []}


def _data(found: list[Json]) -> Json:
    """X leaves out an empty list."""
    return {"data": found} if found else {}
