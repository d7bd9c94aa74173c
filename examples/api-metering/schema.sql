CREATE TABLE hourly_usage (
    customer     text,
    meter        text,
    window_start timestamptz,
    window_end   timestamptz NOT NULL,
    events       bigint NOT NULL,
    units        numeric NOT NULL,
    adjusted     boolean NOT NULL,
    PRIMARY KEY (customer, meter, window_start)
);
