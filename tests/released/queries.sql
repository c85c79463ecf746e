-- The largest claims that no one has judged.
SELECT claim_id, threads, reach, text FROM claims
WHERE verdict IS NULL AND standing > 0 ORDER BY threads + reach DESC LIMIT 10;

-- The likeliest rumors.
SELECT s.thread_id, p_rumor, text
FROM alerts JOIN thread_scores s USING (thread_id) JOIN posts ON post_id = s.thread_id
ORDER BY p_rumor DESC LIMIT 10;

-- The features that pushed one thread hardest.
SELECT label, value, effect FROM feature_explanations
WHERE thread_id = 'demo-2' ORDER BY abs(effect) DESC LIMIT 5;

-- Its posts, by effect.
SELECT effect, author, text FROM post_explanations JOIN posts USING (thread_id, post_id)
WHERE thread_id = 'demo-2' ORDER BY abs(effect) DESC;

-- Its score as it grew.
SELECT post_count, p_rumor FROM score_history WHERE thread_id = 'demo-2' ORDER BY revision;

-- Alerts by the hour of posting.
SELECT event, date_trunc('hour', posted_at) AS hour, count(alert_id) AS alerts, count(*) AS threads
FROM thread_scores LEFT JOIN alerts USING (thread_id) GROUP BY 1, 2 ORDER BY 1, 2;

-- How large threads were when they alerted.
SELECT post_count, count(*) FROM alerts JOIN score_history USING (thread_id, revision, model_version)
GROUP BY 1 ORDER BY 1;

-- Which legs carry the alerts.
SELECT leg, avg(effect) AS effect, avg(attention) AS attention
FROM leg_explanations JOIN alerts USING (thread_id) GROUP BY 1 ORDER BY 2 DESC;

-- Likely rumors whose replies deny them most.
SELECT thread_id, reply_mean AS denial FROM feature_explanations JOIN alerts USING (thread_id)
WHERE feature = 'deny' AND reply_mean IS NOT NULL ORDER BY 2 DESC LIMIT 10;

-- Precision and recall, on labeled threads that the model never saw.
SELECT event, avg(is_rumor::int) FILTER (WHERE alert_id IS NOT NULL) AS precision,
       avg((alert_id IS NOT NULL)::int) FILTER (WHERE is_rumor) AS recall
FROM thread_scores JOIN labels USING (thread_id) LEFT JOIN alerts USING (thread_id)
WHERE NOT trained_on GROUP BY 1;
