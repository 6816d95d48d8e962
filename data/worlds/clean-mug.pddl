; Task: put a clean mug in shelf
; A kitchen for ALFWorld's rules. Its engine shows Mug_bar_a as "mug 1".
(define (problem clean_mug)
  (:domain alfred)
  (:objects
    player - agent
    doorway by_cabinet by_counter by_fridge by_shelf by_sink - location
    Cabinet_bar_a CounterTop_bar_a Fridge_bar_a Shelf_bar_a Sink_bar_a_bar_SinkBasin - receptacle
    Apple_bar_a Mug_bar_a Spoon_bar_a - object
    CabinetType CounterTopType FridgeType MicrowaveType ShelfType SinkBasinType - rtype
    AppleType ButterKnifeType KnifeType MugType SpoonType - otype)
  (:init
    (atLocation player doorway)

    (receptacleType Cabinet_bar_a CabinetType)
    (receptacleAtLocation Cabinet_bar_a by_cabinet)
    (openable Cabinet_bar_a)
    (canContain CabinetType MugType)

    (receptacleType CounterTop_bar_a CounterTopType)
    (receptacleAtLocation CounterTop_bar_a by_counter)
    (canContain CounterTopType AppleType)
    (canContain CounterTopType MugType)
    (canContain CounterTopType SpoonType)

    (receptacleType Fridge_bar_a FridgeType)
    (receptacleAtLocation Fridge_bar_a by_fridge)
    (openable Fridge_bar_a)
    (canContain FridgeType AppleType)
    (canContain FridgeType MugType)

    (receptacleType Shelf_bar_a ShelfType)
    (receptacleAtLocation Shelf_bar_a by_shelf)
    (canContain ShelfType MugType)

    (receptacleType Sink_bar_a_bar_SinkBasin SinkBasinType)
    (receptacleAtLocation Sink_bar_a_bar_SinkBasin by_sink)
    (canContain SinkBasinType AppleType)
    (canContain SinkBasinType MugType)
    (canContain SinkBasinType SpoonType)

    (objectType Apple_bar_a AppleType)
    (inReceptacle Apple_bar_a Fridge_bar_a)
    (objectAtLocation Apple_bar_a by_fridge)
    (pickupable Apple_bar_a)
    (cleanable Apple_bar_a)
    (coolable Apple_bar_a)

    (objectType Mug_bar_a MugType)
    (inReceptacle Mug_bar_a Cabinet_bar_a)
    (objectAtLocation Mug_bar_a by_cabinet)
    (pickupable Mug_bar_a)
    (cleanable Mug_bar_a)
    (coolable Mug_bar_a)

    (objectType Spoon_bar_a SpoonType)
    (inReceptacle Spoon_bar_a CounterTop_bar_a)
    (objectAtLocation Spoon_bar_a by_counter)
    (pickupable Spoon_bar_a)
    (cleanable Spoon_bar_a))
  (:goal (and (isClean Mug_bar_a) (inReceptacle Mug_bar_a Shelf_bar_a))))
