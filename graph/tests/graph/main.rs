mod sharding;
