mod components;
mod sharding;
