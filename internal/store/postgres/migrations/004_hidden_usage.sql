-- +goose Up
-- A file of usage has a name that other tools pass over, until those that it replaces are gone.
ALTER TABLE usage_files ADD COLUMN hidden BOOLEAN NOT NULL DEFAULT false;
