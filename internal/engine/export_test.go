package engine

const BlockRecords = blockRecords
